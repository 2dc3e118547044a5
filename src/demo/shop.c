/* A pretend web shop for scripts/run, with one thing for each kind of profile to find:
 *
 *   spike  recompute_recommendations takes a whole core for three seconds, now and then
 *   CPU    search_catalog sorts the whole catalog for every request
 *   heap   remember_session never forgets one
 *   wall   the workers queue for the ledger, whose lock is held across a slow write
 *   peak   build_report needs 128 MiB for a moment
 *
 * It makes up its own requests, and knows nothing of the profiler. */
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

/* Keeps a function's own frame, so that the flame graph reads like this file. */
#ifdef __clang__
#define FRAME __attribute__((noinline, disable_tail_calls))
#else
#define FRAME __attribute__((noipa, optimize("no-optimize-sibling-calls")))
#endif

enum {
    WORKERS = 4,
    PRODUCTS = 6000,
    PRODUCTS_ON_PAGE = 1000,
    PAGE_BYTES = 128 << 10,
    SESSION_BYTES = 8 << 10,
    /* The leak stops at 256 MiB, in case the demo is left running. */
    MAX_SESSIONS = (256 << 20) / SESSION_BYTES,
    REPORT_BYTES = 128 << 20,
    FIRST_SPIKE_AFTER_SECONDS = 2,
    SPIKE_SECONDS = 3,
    SECONDS_BETWEEN_SPIKES = 40,
};

struct product {
    char name[32];
    double price;
    char *thumbnail;
    size_t recommended; /* the index of a product to show beside it */
};

struct match {
    const struct product *product;
    uint64_t score;
};

struct session {
    struct session *next;
    uint64_t signature;
    char cart[];
};

struct shop {
    struct product *catalog;
    pthread_mutex_t ledger_lock; /* also for the sessions */
    struct session *sessions;
    size_t session_count;
};

static void *need(void *block) {
    if (!block) {
        perror("demo-shop");
        exit(1);
    }
    return block;
}

static inline uint64_t hash(uint64_t state, const char *bytes, size_t size) {
    for (size_t i = 0; i < size; i++)
        state = (state ^ (uint8_t)bytes[i]) * 0x100000001b3;
    return state;
}

FRAME static char *load_thumbnail(size_t index) {
    size_t size = 1024 + index % 7 * 512;
    return memset(need(malloc(size)), (int)index, size);
}

FRAME static struct product *load_catalog(void) {
    struct product *catalog = need(calloc(PRODUCTS, sizeof(*catalog)));
    for (size_t i = 0; i < PRODUCTS; i++) {
        snprintf(catalog[i].name, sizeof(catalog[i].name), "product %zu", i);
        catalog[i].price = (double)(i % 997) + 0.99;
        catalog[i].thumbnail = load_thumbnail(i);
    }
    return catalog;
}

FRAME static uint64_t score_product(const struct product *product, uint64_t query) {
    return hash(query, product->name, sizeof(product->name));
}

static int compare_matches(const void *left, const void *right) {
    const struct match *a = left, *b = right;
    return (a->score > b->score) - (a->score < b->score);
}

FRAME static struct match *search_catalog(const struct product *catalog, uint64_t query) {
    struct match *matches = need(calloc(PRODUCTS, sizeof(*matches)));
    for (size_t i = 0; i < PRODUCTS; i++)
        matches[i] = (struct match){&catalog[i], score_product(&catalog[i], query)};
    qsort(matches, PRODUCTS, sizeof(*matches), compare_matches);
    return matches;
}

FRAME static char *render_page(const struct match *matches) {
    char *page = need(calloc(1, PAGE_BYTES));
    size_t used = 0;
    for (size_t i = 0; i < PRODUCTS_ON_PAGE; i++)
        used += (size_t)snprintf(page + used, PAGE_BYTES - used, "%s: %.2f\n",
                                 matches[i].product->name, matches[i].product->price);
    return page;
}

FRAME static uint64_t sign_page(const char *page) {
    return hash(1, page, PAGE_BYTES);
}

FRAME static void remember_session(struct shop *shop, uint64_t signature) {
    if (shop->session_count == MAX_SESSIONS)
        return;
    struct session *session = need(calloc(1, SESSION_BYTES));
    session->next = shop->sessions;
    session->signature = signature;
    shop->sessions = session;
    shop->session_count++;
}

FRAME static void write_ledger_to_disk(void) {
    usleep(6000);
}

FRAME static void record_order(struct shop *shop, uint64_t signature) {
    pthread_mutex_lock(&shop->ledger_lock);
    remember_session(shop, signature);
    write_ledger_to_disk();
    pthread_mutex_unlock(&shop->ledger_lock);
}

FRAME static uint64_t handle_request(struct shop *shop, uint64_t query) {
    struct match *matches = search_catalog(shop->catalog, query);
    char *page = render_page(matches);
    uint64_t signature = sign_page(page);
    free(page);
    free(matches);
    record_order(shop, signature);
    return signature;
}

FRAME static void *serve(void *shop) {
    pthread_setname_np(pthread_self(), "worker");
    for (uint64_t query = (uint64_t)gettid();;) {
        query += handle_request(shop, query);
        usleep(2000);
    }
    return NULL;
}

static double seconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* Compares each product with every other, until its time is up. */
FRAME static void recompute_recommendations(struct product *catalog) {
    double end = seconds_now() + SPIKE_SECONDS;
    for (size_t i = 0; seconds_now() < end; i = (i + 1) % PRODUCTS) {
        uint64_t best = 0;
        for (size_t other = 0; other < PRODUCTS; other++) {
            uint64_t likeness = i;
            for (size_t letter = 0; letter < sizeof(catalog->name); letter++)
                likeness = likeness * 31 + (uint8_t)catalog[other].name[letter];
            if (likeness > best) {
                best = likeness;
                catalog[i].recommended = other;
            }
        }
    }
}

FRAME static void *run_scheduled_jobs(void *catalog) {
    pthread_setname_np(pthread_self(), "scheduler");
    sleep(FIRST_SPIKE_AFTER_SECONDS);
    for (;;) {
        recompute_recommendations(catalog);
        sleep(SECONDS_BETWEEN_SPIKES);
    }
    return NULL;
}

static void start_thread(void *(*run)(void *), void *argument) {
    pthread_t thread;
    if (pthread_create(&thread, NULL, run, argument) != 0) {
        fputs("demo-shop: cannot start a thread\n", stderr);
        exit(1);
    }
}

FRAME static char *build_report(void) {
    return memset(need(malloc(REPORT_BYTES)), '-', REPORT_BYTES);
}

int main(void) {
    struct shop shop = {.catalog = load_catalog(), .ledger_lock = PTHREAD_MUTEX_INITIALIZER};
    for (int i = 0; i < WORKERS; i++)
        start_thread(serve, &shop);
    start_thread(run_scheduled_jobs, shop.catalog);
    for (;;) {
        sleep(15);
        char *report = build_report();
        sleep(1);
        free(report);
    }
}
