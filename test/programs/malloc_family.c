/* Prints what the malloc family does at its edges, in terms that do not depend on the allocator's
 * layout. The output under the library must be the same as with glibc's own. */
#include "common.h"

#include <malloc.h>
#include <stdint.h>

/* Volatile, or the compiler would warn of these sizes and fold the calls. */
static volatile size_t zero = 0, huge = SIZE_MAX, half = SIZE_MAX / 2 + 1;

static void report(const char *call, void *block, size_t alignment, size_t size) {
    if (!escape(block)) {
        printf("%s: null, errno %d\n", call, errno);
        return;
    }
    size_t usable = malloc_usable_size(block);
    printf("%s: aligned %d, large enough %d\n", call, (uintptr_t)block % alignment == 0,
           usable >= size);
    memset(block, 0xa5, usable);
    errno = EDOM;
    free(escape(block));
    CHECK(errno == EDOM);
}

#define TRY(call, alignment, size) (errno = 0, report(#call, call, alignment, size))

static void sizes(void) {
    size_t page = (size_t)getpagesize();
    TRY(malloc(zero), 1, 0);
    TRY(calloc(zero, 8), 1, 0);
    TRY(calloc(8, zero), 1, 0);
    TRY(realloc(escape(NULL), zero), 1, 0);
    TRY(realloc(escape(malloc(8)), zero), 1, 0);
    TRY(reallocarray(escape(malloc(8)), zero, 8), 1, 0);
    TRY(valloc(zero), page, 0);
    TRY(valloc(1), page, 1);
    TRY(pvalloc(zero), page, 0);
    TRY(pvalloc(page + 1), page, 2 * page);
    printf("usable size of null: %zu\n", malloc_usable_size(NULL));
    free(escape(NULL));
}

/* Programs rely on 16 bytes, whatever the size: for tags in pointers, and for vector loads. */
static void default_alignment(void) {
    for (size_t size = 1; size < 100000; size += size < 40 ? 1 : size / 3) {
        uintptr_t bits = 0;
        for (int i = 0; i < 8; i++)
            bits |= (uintptr_t)escape(malloc(size)) | (uintptr_t)escape(calloc(1, size)) |
                    (uintptr_t)escape(realloc(escape(malloc(64)), size));
        printf("%zu bytes: aligned %d\n", size, bits % 16 == 0);
    }
}

static void overflow(void) {
    TRY(malloc(huge), 1, 0);
    TRY(malloc(half), 1, 0);
    TRY(calloc(half, 2), 1, 0);
    TRY(calloc(huge, huge), 1, 0);
    TRY(valloc(huge), 1, 0);
    TRY(pvalloc(huge), 1, 0);
    TRY(memalign(64, huge), 1, 0);
    TRY(aligned_alloc(64, huge), 1, 0);

    char *block = strdup("intact");
    TRY(realloc(escape(block), huge), 1, 0);
    TRY(reallocarray(escape(block), half, 2), 1, 0);
    puts(block);
}

static void alignment(void) {
    for (size_t wanted = 1; wanted <= 4 << 20; wanted *= 4) {
        TRY(memalign(wanted, 100), wanted, 100);
        TRY(memalign(wanted, zero), wanted, 0);
        TRY(aligned_alloc(wanted, 100), wanted, 100);
    }
    /* memalign rounds an odd alignment up, where posix_memalign refuses it. */
    TRY(memalign(zero, 100), 16, 100);
    TRY(memalign(zero + 48, 100), 64, 100);
    TRY(aligned_alloc(zero + 48, 96), 64, 96);
    TRY(memalign(huge, 100), 1, 0);

    const size_t requests[][2] = {{0, 8},  {4, 8},    {24, 8},    {8, 0},
                                  {64, 1}, {4096, 1}, {64, huge}, {half, 8}};
    for (size_t i = 0; i < COUNT(requests); i++) {
        void *block = &block;
        int result = posix_memalign(&block, requests[i][0], requests[i][1]);
        printf("posix_memalign %zu: %d, untouched %d\n", i, result, block == &block);
        if (result == 0)
            report("its block", block, requests[i][0], requests[i][1]);
    }
}

static void contents(void) {
    unsigned char *grown = NULL;
    for (size_t size = 1, kept = 0; size < 8 << 20; kept = size, size = size * 2 + 1) {
        free(escape(memset(escape(malloc(size)), 0xff, size)));
        unsigned char *cleared = escape(calloc(size, 1));
        grown = escape(realloc(grown, size));
        for (size_t i = 0; i < size; i++) {
            CHECK(cleared[i] == 0 && (i >= kept || grown[i] == i % 251));
            grown[i] = i % 251;
        }
        free(cleared);
    }
    puts("calloc clears, and realloc keeps");
}

/* Blocks that libc allocates for the program, and calls that only glibc's allocator has. */
static void libc(void) {
    char *text = NULL;
    size_t size = 0;
    FILE *stream = open_memstream(&text, &size);
    fprintf(stream, "%100000d", 1);
    CHECK(malloc_info(0, stream) == 0 && fclose(stream) == 0);
    report("open_memstream", text, 16, 100000);
    TRY(realpath("/", NULL), 1, 2);
    TRY(realloc(get_current_dir_name(), 5000), 16, 5000);
    printf("mallopt: %d\n", mallopt(M_ARENA_MAX, 2));
    malloc_trim(0);
    mallinfo2();
}

int main(int argc, char **argv) {
    static const struct behaviour table[] = {
        {"sizes", sizes},       {"default-alignment", default_alignment},
        {"overflow", overflow}, {"alignment", alignment},
        {"contents", contents}, {"libc", libc},
    };
    run_behaviour(table, COUNT(table), argc > 1 ? argv[1] : NULL);
}
