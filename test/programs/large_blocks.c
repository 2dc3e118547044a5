/* Ways of using large blocks. Each prints the KiB that it took, beyond what it began with. */
#include "common.h"

#include <malloc.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>

#define MIB ((size_t)1 << 20)

static long status_kib(const char *key) {
    char text[8192] = "";
    FILE *file = fopen("/proc/self/status", "r");
    CHECK(file && fread(text, 1, sizeof text - 1, file) > 0 && fclose(file) == 0);
    return strtol(strstr(text, key) + strlen(key), NULL, 10);
}

static char *filled(size_t size) {
    char *block = escape(malloc(size));
    CHECK(block);
    return escape(memset(block, 1, size));
}

static char *grow(char *block, size_t old_size, size_t size) {
    block = escape(realloc(block, size));
    CHECK(block && (old_size == 0 || (block[0] == 1 && block[old_size - 1] == 1)));
    memset(block + old_size, 1, size - old_size);
    return block;
}

static char *grow_by_steps(size_t step, size_t limit) {
    char *block = NULL;
    for (size_t size = 0; size < limit; size += step)
        block = grow(block, size, size + step);
    return block;
}

static void steps(void) {
    free(grow_by_steps(MIB, 100 * MIB));
}

static void small_steps(void) {
    free(grow_by_steps(1000, 100 * MIB));
}

static void regrowing(void) {
    for (int i = 0; i < 50; i++)
        free(grow_by_steps(MIB / 8, 12 * MIB));
}

static void doubling(void) {
    char *first = NULL, *second = NULL;
    for (size_t size = 3, old_size = 0; size < 64 * MIB; old_size = size, size *= 2) {
        first = grow(first, old_size, size);
        second = grow(second, old_size, size);
    }
    free(first);
    free(second);
}

static void shrinking(void) {
    for (int i = 0; i < 3; i++) {
        char *block = escape(realloc(filled(80 * MIB), i ? 2 * MIB : 100));
        CHECK(block && block[99] == 1);
    }
}

static void untouched(void) {
    for (int i = 0; i < 10; i++) {
        char *block = escape(calloc(100 * MIB + 1, 1));
        CHECK(block && block[100 * MIB] == 0);
        free(block);
    }
}

static void loop(void) {
    for (int i = 0; i < 100; i++)
        free(filled(10 * MIB));
}

static void many(void) {
    char *blocks[90];
    for (size_t i = 0; i < COUNT(blocks); i++)
        blocks[i] = filled(MIB + 1);
    for (size_t i = 0; i < COUNT(blocks); i++)
        free(blocks[i]);
}

static void small_then_large(void) {
    static char *blocks[24000];
    for (size_t i = 0; i < COUNT(blocks); i++)
        blocks[i] = filled(4000);
    for (size_t i = 0; i < COUNT(blocks); i++)
        free(blocks[i]);
    free(filled(100 * MIB));
}

static void *allocate_a_little(void *unused) {
    free(filled(1000));
    return unused;
}

static void with_threads(void) {
    pthread_t threads[6];
    pthread_attr_t attributes;
    CHECK(!pthread_attr_init(&attributes) && !pthread_attr_setstacksize(&attributes, MIB));
    char *block = filled(95 * MIB);
    for (size_t i = 0; i < COUNT(threads); i++)
        CHECK(pthread_create(&threads[i], &attributes, allocate_a_little, NULL) == 0);
    for (size_t i = 0; i < COUNT(threads); i++)
        CHECK(pthread_join(threads[i], NULL) == 0);
    free(block);
}

/* What the kernel refuses depends on its settings, so this only reports. */
static void impossible(void) {
    size_t size = (size_t)16 << 40;
    char *small = filled(100), *large = filled(2 * MIB);
    void *aligned;
    errno = 0;
    printf("malloc %d", escape(malloc(size)) || errno != ENOMEM);
    printf(", calloc %d", escape(calloc(size, 1)) != NULL);
    printf(", aligned %d", posix_memalign(&aligned, 1 << 16, size));
    printf(", alignment %d", posix_memalign(&aligned, size, 1));
    printf(", from small %d", escape(realloc(escape(small), size)) || small[99] != 1);
    printf(", from large %d\n", escape(realloc(escape(large), size)) || large[MIB] != 1);
}

/* The kernel cannot move a block that is two mappings. */
static void split(void) {
    char *block = escape(memset(valloc(4 * MIB), 1, 4 * MIB));
    CHECK(madvise(block + MIB, MIB, MADV_DONTDUMP) == 0);
    free(grow(block, 4 * MIB, 40 * MIB));
}

/* Each block has its own number at both ends, and would lose it to a block that overlapped. */
static void *shuffle(void *seed_pointer) {
    unsigned seed = (unsigned)(uintptr_t)seed_pointer;
    struct {
        unsigned *words, mark;
        size_t count;
    } slots[8] = {0};
    for (int round = 0; round < 1500; round++) {
        __typeof__(&slots[0]) slot = &slots[rand_r(&seed) % COUNT(slots)];
        size_t count = 1 + rand_r(&seed) % MIB, size = count * sizeof(unsigned);
        unsigned *words = slot->words;
        CHECK(!words || (words[0] == slot->mark && words[slot->count - 1] == slot->mark));
        int how = rand_r(&seed) % 8;
        if (words && how > 2) {
            words = realloc(words, size);
            CHECK(words && words[0] == slot->mark);
            CHECK(count < slot->count || words[slot->count - 1] == slot->mark);
        } else {
            free(words);
            size_t alignment = (size_t)32 << rand_r(&seed) % 17;
            words = escape(how == 0 ? calloc(1, size) : memalign(alignment, size));
            CHECK(words && (how == 0 ? words[0] == 0 && words[count - 1] == 0
                                     : (uintptr_t)words % alignment == 0));
        }
        CHECK(malloc_usable_size(words) >= size);
        slot->mark = words[0] = words[count - 1] = rand_r(&seed);
        slot->words = words;
        slot->count = count;
    }
    return NULL;
}

static void shuffled(void) {
    pthread_t threads[4];
    for (uintptr_t i = 0; i < COUNT(threads); i++)
        CHECK(pthread_create(&threads[i], NULL, shuffle, (void *)(i + 1)) == 0);
    for (size_t i = 0; i < COUNT(threads); i++)
        CHECK(pthread_join(threads[i], NULL) == 0);
}

/* Holds a block that has grown, and goes on as a child that has it too. A line ends each step. */
static void held(void) {
    char *block = grow_by_steps(MIB, 50 * MIB);
    puts("grown");
    CHECK(fflush(stdout) == 0 && getchar() == '\n');
    if (fork() > 0)
        _exit(wait(NULL) < 0);
    printf("%d\n", getpid());
    CHECK(fflush(stdout) == 0 && getchar() == '\n');
    free(block);
    puts("freed");
    CHECK(fflush(stdout) == 0 && getchar() == EOF);
}

int main(int argc, char **argv) {
    static const struct behaviour table[] = {
        {"steps", steps},
        {"small-steps", small_steps},
        {"regrowing", regrowing},
        {"doubling", doubling},
        {"shrinking", shrinking},
        {"untouched", untouched},
        {"loop", loop},
        {"many", many},
        {"small-then-large", small_then_large},
        {"with-threads", with_threads},
        {"impossible", impossible},
        {"split", split},
        {"shuffled", shuffled},
        {"held", held},
    };
    /* So that the allocator has started, and only the large blocks are measured. */
    for (int i = 0; i < 8; i++)
        free(escape(malloc(64 << 10)));
    long resident = status_kib("VmRSS:"), mapped = status_kib("VmSize:");
    run_behaviour(table, COUNT(table), argc > 1 ? argv[1] : NULL);
    struct rusage usage;
    CHECK(getrusage(RUSAGE_THREAD, &usage) == 0);
    printf("{\"peak_resident\": %ld, \"peak_mapped\": %ld, \"resident\": %ld, \"mapped\": %ld, "
           "\"faults\": %ld}\n",
           status_kib("VmHWM:") - resident, status_kib("VmPeak:") - mapped,
           status_kib("VmRSS:") - resident, status_kib("VmSize:") - mapped, usage.ru_minflt);
}
