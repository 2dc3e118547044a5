/* What a process does with its first blocks, around the moment that it outgrows them.
 * Usage: young BEHAVIOUR. Prints "done" unless something is wrong. */
#include "common.h"

#include <fcntl.h>
#include <malloc.h>
#include <sched.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <ucontext.h>

static void outgrow(void) {
    for (int i = 0; i < 100; i++)
        free(memset(escape(malloc(50000)), 1, 50000));
}

static void check_filled(const unsigned char *block, size_t size, int value) {
    for (size_t i = 0; i < size; i++)
        CHECK(block[i] == value);
}

static void blocks_outlive_the_change(void) {
    struct {
        void *start;
        size_t size;
    } blocks[40];
    for (size_t i = 0; i < COUNT(blocks); i++) {
        size_t size = i * 37, alignment = (size_t)16 << i % 9;
        void *block = escape(i % 2 ? memalign(alignment, size) : calloc(1, size));
        CHECK(block && (uintptr_t)block % (i % 2 ? alignment : 16) == 0);
        check_filled(block, i % 2 ? 0 : size, 0);
        blocks[i].size = malloc_usable_size(block);
        CHECK(blocks[i].size >= size);
        blocks[i].start = memset(block, (int)i, blocks[i].size);
    }
    for (size_t i = 0; i < COUNT(blocks); i++) {
        if (i == COUNT(blocks) / 2)
            outgrow();
        size_t size = i % 3 == 0 ? 5 : i % 3 == 1 ? 3000 : 2000000;
        unsigned char *block = realloc(blocks[i].start, size);
        CHECK(block);
        check_filled(block, size < blocks[i].size ? size : blocks[i].size, (int)i);
        free(block);
    }
}

/* For as long as its input is open, so that a request can start the allocator meanwhile. */
static void forks(void) {
    int waiting = -1;
    pid_t reader = fork();
    if (reader == 0)
        _exit((int)read(STDIN_FILENO, &waiting, 1));
    while (waitpid(reader, &waiting, WNOHANG) == 0) {
        int status;
        pid_t child = fork();
        if (child == 0) {
            outgrow();
            _exit(0);
        }
        CHECK(waitpid(child, &status, 0) == child && status == 0);
    }
}

/* Neither may change how its own allocator starts. */
static void prepares_a_child(void) {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    CHECK(sched_setaffinity(0, sizeof one, &one) == 0);
    CHECK(setenv("MALLOC_CONF", "abort_conf:true,nonsense:1", 1) == 0);
    outgrow();
    puts("ready");
    fflush(stdout);
    getchar();
}

static void on_a_small_stack(void) {
    static ucontext_t outside, inside;
    char *pages = mmap(NULL, 20 * 4096L, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    inside.uc_link = &outside;
    CHECK(getcontext(&inside) == 0);
    inside.uc_stack = (stack_t){.ss_sp = pages + 18 * 4096L, .ss_size = 2 * 4096L};
    CHECK(mprotect(inside.uc_stack.ss_sp, inside.uc_stack.ss_size, PROT_READ | PROT_WRITE) == 0);
    makecontext(&inside, outgrow, 0);
    CHECK(swapcontext(&outside, &inside) == 0);
}

/* Leaves room for glibc's heap to grow a little, and none for jemalloc to start. */
static void under_a_new_limit(void) {
    char text[64] = "";
    CHECK(read(open("/proc/self/statm", O_RDONLY), text, sizeof text - 1) > 0);
    rlim_t size = strtol(text, NULL, 10) * 4096 + 1500000;
    CHECK(setrlimit(RLIMIT_AS, &(struct rlimit){size, RLIM_INFINITY}) == 0);
    outgrow();
    CHECK(setrlimit(RLIMIT_AS, &(struct rlimit){RLIM_INFINITY, RLIM_INFINITY}) == 0);
    blocks_outlive_the_change();
}

static void *set_first(void *key) {
    CHECK(pthread_setspecific(*(pthread_key_t *)key, key) == 0);
    outgrow();
    return NULL;
}

static void with_every_key_taken(void) {
    pthread_key_t key, last = 0;
    while (pthread_key_create(&key, NULL) == 0)
        last = key;
    for (int i = 0; i < 50; i++)
        join_thread(start_thread(set_first, &last));
}

FRAME static void keeps_a_little(void) {
    for (int i = 0; i < 100; i++)
        escape(malloc(1024));
    puts("ready");
    fflush(stdout);
    getchar();
}

int main(int argc, char **argv) {
    static const struct behaviour table[] = {{"blocks", blocks_outlive_the_change},
                                             {"forks", forks},
                                             {"stack", on_a_small_stack},
                                             {"limit", under_a_new_limit},
                                             {"keys", with_every_key_taken},
                                             {"prepares", prepares_a_child},
                                             {"keeps", keeps_a_little}};
    run_behaviour(table, COUNT(table), argc > 1 ? argv[1] : NULL);
    puts("done");
    return 0;
}
