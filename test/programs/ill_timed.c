/* Has a peak at a moment that is awkward for the thread that looks for it. Each line of input names
 * a behaviour, and is answered by a line. Build it with -rdynamic. */
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "common.h"

#define MIB ((size_t)1 << 20)

SEES_THE_LIBRARYS_CALLS;

static atomic_bool mapping_is_slow;
static void *_Atomic doomed;

/* As if the thread had lost its processor inside malloc, after the sample and before the block. */
void *mmap(void *address, size_t size, int protection, int flags, int fd, off_t offset) {
    if (size >= 100 * MIB && atomic_exchange(&mapping_is_slow, 0))
        usleep(300000);
    return (void *)syscall(SYS_mmap, address, size, protection, flags, fd, offset);
}

/* A dump begins with this call, so the block goes after it was counted and before it is dumped. */
int memfd_create(const char *name, unsigned flags) {
    free(atomic_exchange(&doomed, NULL));
    return (int)syscall(SYS_memfd_create, name, flags);
}

FRAME static void hold(void *block) {
    CHECK(block);
    sleep(1);
    free(block);
}

FRAME static void prompt(void) {
    hold(malloc(100 * MIB));
}

FRAME static void larger(void) {
    hold(malloc(200 * MIB));
}

FRAME static void late(void) {
    mapping_is_slow = 1;
    hold(malloc(500 * MIB));
    CHECK(!mapping_is_slow);
}

/* The size of this one is not known until it is there. */
FRAME static void late_aligned(void) {
    mapping_is_slow = 1;
    hold(aligned_alloc(64, 500 * MIB));
    CHECK(!mapping_is_slow);
}

FRAME static void fleeting(void) {
    doomed = malloc(500 * MIB);
    while (doomed)
        usleep(1000);
}

/* Too little above prompt's peak to be dumped unasked. */
FRAME static void barely_larger(void) {
    doomed = malloc(104 * MIB);
}

int main(void) {
    static const struct behaviour table[] = {
        {"prompt", prompt},     {"larger", larger},
        {"late", late},         {"late_aligned", late_aligned},
        {"fleeting", fleeting}, {"barely_larger", barely_larger}};
    for (char line[64]; fgets(line, sizeof line, stdin); fflush(stdout)) {
        run_behaviour(table, COUNT(table), strtok(line, "\n"));
        puts("done");
    }
    return 0;
}
