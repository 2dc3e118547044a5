/* Allocates on command. Reads lines from stdin, and answers each with one line:
 *
 *   keep SITE COUNT SIZE    site_SITE (a, b or c) allocates COUNT blocks and keeps them
 *   churn SITE COUNT SIZE   the same, but frees each at once
 *   free                    frees all that was kept
 *   with FUNCTION           site_with keeps 32 MiB from that member of the malloc family
 *   scatter FIRST COUNT     allocates and frees from COUNT different stacks
 *   hoard COUNT             keeps 4 KiB from each of COUNT different stacks
 *   stall SECONDS           allocates without rest, and answers with the longest wait, in ms
 *   storm SECONDS           four threads do nothing but allocate */
#include "common.h"

#include <malloc.h>
#include <stdbool.h>

/* The blocks that are kept, each pointing to the next. */
static void *kept;

static void keep(void *block) {
    CHECK(block);
    *(void **)block = kept;
    kept = block;
}

static void free_kept(void) {
    while (kept) {
        void *next = *(void **)kept;
        free(kept);
        kept = next;
    }
}

FRAME static void *site_a(size_t size) {
    return malloc(size);
}

FRAME static void *site_b(size_t size) {
    return malloc(size);
}

FRAME static void *site_c(size_t size) {
    return malloc(size);
}

FRAME static void call_site(char site, size_t count, size_t size, bool keeping) {
    static void *(*const sites[])(size_t) = {site_a, site_b, site_c};
    CHECK(site >= 'a' && site <= 'c' && size >= sizeof(void *));
    for (size_t i = 0; i < count; i++) {
        void *block = sites[site - 'a'](size);
        if (keeping)
            keep(block);
        else
            free(block);
    }
}

FRAME static void *site_with(const char *function) {
    const size_t size = 32 << 20;
    void *block = NULL;
    if (strcmp(function, "calloc") == 0)
        block = calloc(size / 8, 8);
    else if (strcmp(function, "realloc") == 0)
        block = realloc(escape(malloc(8)), size);
    else if (strcmp(function, "reallocarray") == 0)
        block = reallocarray(escape(NULL), size / 8, 8);
    else if (strcmp(function, "aligned_alloc") == 0)
        block = aligned_alloc(64, size);
    else if (strcmp(function, "memalign") == 0)
        block = memalign(64, size);
    else if (strcmp(function, "valloc") == 0)
        block = valloc(size);
    else if (strcmp(function, "pvalloc") == 0)
        block = pvalloc(size);
    else if (strcmp(function, "posix_memalign") == 0)
        CHECK(posix_memalign(&block, 64, size) == 0);
    return block;
}

/* The bits of `path` choose the call site at each level. */
FRAME static void branch(size_t path, int levels, size_t kept_size) {
    if (levels == 0 && kept_size > 0) {
        keep(malloc(kept_size));
    } else if (levels == 0) {
        free(escape(malloc(64)));
    } else if (path & 1) {
        branch(path >> 1, levels - 1, kept_size);
        escape(NULL); /* or the compiler would merge the two calls */
    } else {
        branch(path >> 1, levels - 1, kept_size);
    }
}

static double longest_allocation(double seconds) {
    double longest = 0, now = seconds_of(CLOCK_MONOTONIC), end = now + seconds;
    while (now < end) {
        double before = now;
        free(escape(malloc(4096)));
        now = seconds_of(CLOCK_MONOTONIC);
        longest = now - before > longest ? now - before : longest;
    }
    return longest;
}

FRAME static void *allocate_until(void *end) {
    void *blocks[64] = {0};
    for (size_t i = 0; i % 1024 || seconds_of(CLOCK_MONOTONIC) < *(double *)end; i++) {
        void **block = &blocks[i % COUNT(blocks)];
        free(*block);
        *block = escape(malloc(1 + i * 7919 % 20000));
    }
    return NULL;
}

static void storm(double seconds) {
    double end = seconds_of(CLOCK_MONOTONIC) + seconds;
    pthread_t threads[4];
    for (size_t i = 0; i < COUNT(threads); i++)
        threads[i] = start_thread(allocate_until, &end);
    for (size_t i = 0; i < COUNT(threads); i++)
        join_thread(threads[i]);
}

int main(void) {
    char line[128], word[32], site;
    size_t first, count, size;
    while (fgets(line, sizeof(line), stdin)) {
        if (sscanf(line, "keep %c %zu %zu", &site, &count, &size) == 3) {
            call_site(site, count, size, true);
        } else if (sscanf(line, "churn %c %zu %zu", &site, &count, &size) == 3) {
            call_site(site, count, size, false);
        } else if (sscanf(line, "with %31s", word) == 1) {
            keep(site_with(word));
        } else if (sscanf(line, "scatter %zu %zu", &first, &count) == 2) {
            for (size_t path = first; path < first + count; path++)
                branch(path, 20, 0);
        } else if (sscanf(line, "hoard %zu", &count) == 1) {
            for (size_t path = 0; path < count; path++)
                branch(path, 20, 4096);
        } else if (sscanf(line, "stall %zu", &count) == 1) {
            printf("%.2f\n", longest_allocation((double)count) * 1000);
            fflush(stdout);
            continue;
        } else if (sscanf(line, "storm %zu", &count) == 1) {
            storm((double)count);
        } else {
            CHECK(strcmp(line, "free\n") == 0);
            free_kept();
        }
        puts("done");
        fflush(stdout);
    }
}
