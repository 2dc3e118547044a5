/* Programs whose stacks are tiny, huge, many, or not where they should be. */
#include "awkward.h"

#include <limits.h>
#include <sys/mman.h>
#include <ucontext.h>

static pthread_t start_on_stack(size_t size, void *(*function)(void *), void *argument) {
    pthread_t thread;
    pthread_attr_t attributes;
    CHECK(pthread_attr_init(&attributes) == 0 && pthread_attr_setstacksize(&attributes, size) == 0);
    CHECK(pthread_create(&thread, &attributes, function, argument) == 0);
    return thread;
}

/* Memory with an inaccessible page on either side, so that any overrun is a crash. */
static void *fenced(size_t size) {
    size_t page = (size_t)getpagesize();
    char *memory = mmap(NULL, size + 3 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(memory != MAP_FAILED && mprotect(memory + page, size, PROT_READ | PROT_WRITE) == 0);
    return memory + page;
}

static void tiny_threads(void) {
    join_thread(start_on_stack(PTHREAD_STACK_MIN, work_a_while, NULL));
}

static void work_with_alternate_stack(size_t size) {
    CHECK(sigaltstack(&(stack_t){.ss_sp = fenced(size), .ss_size = size}, NULL) == 0);
    work_a_while(NULL);
}

static void small_alternate_stack(void) {
    work_with_alternate_stack((size_t)sysconf(_SC_MINSIGSTKSZ) + 1024);
}

/* The old MINSIGSTKSZ: the kernel accepts it, though a signal's frame may no longer fit. */
static void outdated_alternate_stack(void) {
#ifdef __x86_64__
    work_with_alternate_stack(2048);
#endif
}

static ucontext_t scheduler;

static void coroutine(void) {
    ucontext_t self;
    work();
    swapcontext(&self, &scheduler);
}

static void coroutines(void) {
    const size_t size = 32 << 10;
    FOR_SECONDS(0.8) {
        ucontext_t context;
        CHECK(getcontext(&context) == 0);
        context.uc_stack = (stack_t){.ss_sp = memset(fenced(size), 0x5a, size), .ss_size = size};
        makecontext(&context, coroutine, 0);
        CHECK(swapcontext(&scheduler, &context) == 0);
        munmap(context.uc_stack.ss_sp, size);
    }
}

FRAME static long recurse(long depth) {
    if (depth > 0)
        return recurse(depth - 1) + 1;
    work_a_while(NULL);
    return 0;
}

static void recursion(void) {
    printf("%ld\n", recurse(100000));
}

static void *work_between_barriers(void *barrier) {
    pthread_barrier_wait(barrier);
    BURN(0.0003);
    pthread_barrier_wait(barrier);
    return NULL;
}

static void many_threads(void) {
    static pthread_t threads[2000];
    pthread_barrier_t barrier;
    CHECK(pthread_barrier_init(&barrier, NULL, COUNT(threads)) == 0);
    for (size_t i = 0; i < COUNT(threads); i++)
        threads[i] = start_on_stack(256 << 10, work_between_barriers, &barrier);
    for (size_t i = 0; i < COUNT(threads); i++)
        join_thread(threads[i]);
}

AWKWARD_MAIN({"tiny-threads", tiny_threads}, {"small-alternate-stack", small_alternate_stack},
             {"outdated-alternate-stack", outdated_alternate_stack}, {"coroutines", coroutines},
             {"recursion", recursion}, {"many-threads", many_threads})
