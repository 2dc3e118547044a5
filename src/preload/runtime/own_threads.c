#include "preload/runtime/own_threads.h"

#include <fcntl.h>
#include <locale.h>

#include "abi/host.h"
#include "preload/heap/control.h"
#include "preload/heap/separate.h"
#include "preload/runtime/next.h"
#include "preload/runtime/sigset.h"
#include "preload/sampler/threads.h"

/* Demanglers recurse. */
#define STACK_SIZE (1280 * KIB)

enum state {
    FREE,
    STARTING,
    RUNNING,
    ENDED
};

struct own_thread {
    enum state state;
    struct own_thread_info info;
    const char *name;
    void *(*run)(void *);
    void *argument;
    bool allocates;
};

THREAD_LOCAL bool is_own_thread;
static THREAD_LOCAL char *variables;

static struct {
    struct lock lock;
    int64_t ended_cpu_ns;
    struct own_thread threads[OWN_THREADS_MAX];
} own;

#define FOREACH_THREAD(thread)                                                                     \
    for (struct own_thread *thread = own.threads; thread < own.threads + OWN_THREADS_MAX; thread++)

void *own_thread_main(void *argument) {
    struct own_thread *thread = argument;
    is_own_thread = working_for_us = true;
    separate_heap_enter();
    {
        HOLD(&own.lock);
        thread->info = (struct own_thread_info){sys_gettid(), (uintptr_t)&thread};
        thread->state = RUNNING;
    }
    sys_call(SYS_prctl, PR_SET_NAME, thread->name);
    uselocale(newlocale(LC_ALL_MASK, "C", NULL));
    if (thread->allocates)
        heap_exclude_thread();

    _Alignas(OWN_VARIABLES_ALIGNMENT) char room[OWN_VARIABLES_SIZE] = {0};
    variables = room;
    void *result = thread->run(thread->argument);
    variables = NULL;

    HOLD(&own.lock);
    own.ended_cpu_ns += clock_ns(CLOCK_THREAD_CPUTIME_ID);
    thread->state = ENDED;
    return result;
}

char *own_thread_variables(void) {
    return variables;
}

/* With the lock held. */
static void forget_ended(void) {
    FOREACH_THREAD(thread) {
        if (thread->state == ENDED && !thread_exists(thread->info.tid))
            thread->state = FREE;
    }
}

static struct own_thread *reserve(const char *name, void *(*run)(void *), void *argument) {
    HOLD(&own.lock);
    forget_ended();
    FOREACH_THREAD(thread) {
        if (thread->state == FREE) {
            /* Those that the program's threads start must be cheap: most never allocate. */
            *thread = (struct own_thread){STARTING, {0}, name, run, argument, is_own_thread};
            return thread;
        }
    }
    return NULL;
}

static int create(const char *name, void *(*run)(void *), void *argument, int detach,
                  pthread_t *id) {
    struct own_thread *thread = reserve(name, run, argument);
    if (!thread)
        return EAGAIN;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setdetachstate(&attributes, detach);

    bool was_working = working_for_us;
    working_for_us = true;
    uint64_t mask = signals_block(EVERY_SIGNAL);
    /* The program's thread-local variables come out of the stack, and EINVAL says they do not fit.
     */
    int r = EINVAL;
    for (size_t size = STACK_SIZE; r == EINVAL && size < 1024 * MIB; size *= 8) {
        pthread_attr_setstacksize(&attributes, size);
        r = NEXT(pthread_create)(id, &attributes, own_thread_main, thread);
    }
    signals_restore(mask);
    working_for_us = was_working;

    pthread_attr_destroy(&attributes);
    if (r != 0) {
        HOLD(&own.lock);
        thread->state = FREE;
    }
    return r;
}

int own_thread_create(pthread_t *thread, void *(*run)(void *), void *argument) {
    return create("profhttp-http", run, argument, PTHREAD_CREATE_JOINABLE, thread);
}

int own_thread_spawn(const char *name, void *(*run)(void *), void *argument) {
    pthread_t id;
    return -create(name, run, argument, PTHREAD_CREATE_DETACHED, &id);
}

/* For a kernel or a sandbox without close_range. The copies would hold the program's pipes open. */
static int unshare_and_close(void) {
    int r = (int)sys_call(SYS_unshare, CLONE_FILES);
    long limit = MIN(sysconf(_SC_OPEN_MAX), 1 << 20);
    for (long fd = 0, misses = 0; r == 0 && fd < MAX(limit, 1024) && misses < 65536; fd++)
        misses = sys_call(SYS_close, fd) == -EBADF ? misses + 1 : 0;
    return r;
}

int own_thread_isolate(void) {
    int r = (int)sys_call(SYS_close_range, 0, ~0U, CLOSE_RANGE_UNSHARE);
    if (r < 0)
        r = unshare_and_close();
    if (r < 0)
        return r;
    /* So that a library's complaint to stderr does not go to one of our sockets. */
    if (open("/dev/null", O_RDWR | O_CLOEXEC) < 0)
        open("/", O_PATH | O_CLOEXEC);
    dup2(0, 1);
    dup2(0, 2);
    return 0;
}

size_t own_threads_list(struct own_thread_info threads[OWN_THREADS_MAX]) {
    HOLD(&own.lock);
    forget_ended();
    size_t count = 0;
    FOREACH_THREAD(thread) {
        if (thread->state >= RUNNING)
            threads[count++] = thread->info;
    }
    return count;
}

int64_t own_threads_cpu_ns(void) {
    /* A handler of the program's that exits comes here too. */
    uint64_t mask = signals_block(EVERY_SIGNAL);
    lock_acquire(&own.lock);
    int64_t total = own.ended_cpu_ns;
    FOREACH_THREAD(thread) {
        int64_t used = thread->state == RUNNING
                           ? clock_ns(thread_clock(thread->info.tid, CPU_CLOCK_EXACT))
                           : 0;
        total += MAX(used, 0);
    }
    lock_release(&own.lock);
    signals_restore(mask);
    return total;
}

static bool all_gone(void) {
    HOLD(&own.lock);
    forget_ended();
    FOREACH_THREAD(thread) {
        if (thread->state != FREE)
            return false;
    }
    return true;
}

bool own_threads_wait_gone(int64_t deadline) {
    for (int64_t pause = 20 * NS_PER_US; !all_gone(); pause = MIN(pause * 2, NS_PER_MS)) {
        if (now_ns() > deadline)
            return false;
        sleep_ns(pause);
    }
    return true;
}

void own_threads_after_fork(void) {
    memset(&own, 0, sizeof own);
}
