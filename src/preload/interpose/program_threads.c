#include "preload/interpose/program_threads.h"

#include <sys/auxv.h>
#include <sys/resource.h>

#include "preload/heap/builtin_start.h"
#include "preload/locks/contention.h"
#include "preload/runtime/next.h"
#include "preload/runtime/own_threads.h"
#include "preload/runtime/process.h"
#include "preload/sampler/timers.h"
#include "preload/service/core_loader.h"
#include "preload/service/service.h"
#include "preload/service/shortage.h"
#include "preload/signals/masks.h"

/* Our thread-local variables and jemalloc's deeper calls come out of a thread's stack. */
#define SMALL_STACK (64 * KIB)
#define STACK_ALLOWANCE (16 * KIB)

static pthread_key_t end_key;
static atomic_uint alive;
static atomic_bool has_early_threads;

/* glibc exits when the last thread ends, which ours would never let happen. */
static void count_end(void) {
    if (--alive == 0 && process_is_ours())
        service_end();
}

static void on_thread_end(void *thread) {
    if (process.active) {
        contention_cancel_wait(thread);
        timers_thread_ends(thread);
        thread_leave();
    }
    count_end();
}

void program_thread_ends(void) {
    if (current_thread && process_is_ours() && current_thread->tid == sys_gettid())
        on_thread_end(current_thread);
}

bool program_threads_are_many(void) {
    return alive > 1;
}

bool program_threads_may_be_many(void) {
    return program_threads_are_many() || has_early_threads;
}

static void enter(struct thread *thread, uintptr_t stack_low, uintptr_t stack_high) {
    KEEP_ERRNO;
    thread->is_parked = false;
    thread_enter(thread, stack_low, stack_high);
    pthread_setspecific(end_key, thread);
    masks_thread_starts(thread->inherited_masks);
}

int program_threads_init(void) {
    int r = threads_init() ?: -pthread_key_create(&end_key, on_thread_end);
    struct thread *thread = r == 0 ? thread_reserve() : NULL;
    if (!thread)
        return r ?: -ENOMEM;

    /* The kernel maps nothing else this close below the stack, whose top holds this name. */
    struct rlimit limit = {0};
    getrlimit(RLIMIT_STACK, &limit);
    uintptr_t high = getauxval(AT_EXECFN);
    alive = 1;
    thread->inherited_masks = MASKS_LITERAL;
    enter(thread, high - MIN(limit.rlim_cur, 64 * MIB), high);

    /* An earlier constructor may have set one. */
    stack_t stack;
    if (NEXT(sigaltstack)(NULL, &stack) == 0)
        sigaltstack(&stack, NULL);
    return 0;
}

void program_threads_after_fork(void) {
    alive = current_thread ? 1 : 2; /* we would not see the end of a thread with no slot */
    has_early_threads = false;
    thread_names_version++;
}

static __attribute__((noinline)) void begin(struct thread *thread) {
    /* glibc puts the thread's descriptor at the top of its stack, within a page or so. */
    uintptr_t high = (uintptr_t)pthread_self();
    bool plausible = high - (uintptr_t)__builtin_frame_address(0) < thread->stack_size;
    enter(thread, plausible ? high - thread->stack_size + 8 * KIB : 0, plausible ? high : 0);
    thread_use_signal_stack();
    timers_thread_starts(thread);
}

void program_thread_arrives(size_t stack_size) {
    struct thread *thread = process.active && !current_thread ? thread_reserve() : NULL;
    if (!thread)
        return;
    /* Once the count has reached zero our threads have ended, and it must not do so again. */
    unsigned count = alive;
    while (count != 0 && !atomic_compare_exchange_weak(&alive, &count, count + 1))
        continue;
    if (count == 0) {
        thread_release(thread);
        return;
    }
    thread->stack_size = stack_size;
    thread->inherited_masks = MASKS_LITERAL;
    begin(thread);
}

/* Ends in a tail call, so that it is in nobody's stack traces. */
static void *trampoline(void *slot) {
    struct thread *thread = slot;
    begin(thread);
    return thread->start(thread->argument);
}

static int create_thread(pthread_t *id, const pthread_attr_t *attributes, struct thread *thread) {
    struct shortage shortage = {0};
    int r;
    /* EAGAIN also stands for no room for the stack, which errno tells apart. */
    do
        r = NEXT(pthread_create)(id, attributes, trampoline, thread);
    while (r == EAGAIN && errno == EAGAIN && shortage_make_room(&shortage));
    return r;
}

_export_ int pthread_create(pthread_t *id, const pthread_attr_t *attributes, void *(*start)(void *),
                            void *argument) {
    const struct core *core = core_for_own_thread();
    if (core && core->takes_thread(id, start, argument))
        return 0;
    if (is_own_thread)
        return own_thread_create(id, start, argument);
    builtin_start_ahead();
    if (!process.active)
        has_early_threads = true;
    struct thread *thread = process.active ? thread_reserve() : NULL;
    if (!thread)
        return NEXT(pthread_create)(id, attributes, start, argument);

    /* A shallow copy, which shares what the original points to and so is never destroyed. */
    pthread_attr_t copy;
    if (attributes)
        memcpy(&copy, attributes, sizeof copy);
    else
        pthread_attr_init(&copy);
    void *given_stack;
    size_t given_size;
    pthread_attr_getstack(&copy, &given_stack, &given_size);
    pthread_attr_getstacksize(&copy, &thread->stack_size);
    if (attributes && (uintptr_t)given_stack + given_size == 0 &&
        thread->stack_size < SMALL_STACK) {
        thread->stack_size += STACK_ALLOWANCE;
        pthread_attr_setstacksize(&copy, thread->stack_size);
        attributes = &copy;
    }

    thread->start = start;
    thread->argument = argument;
    thread->inherited_masks = masks_bequeath(attributes);
    alive++;
    int r = create_thread(id, attributes, thread);
    if (r != 0) {
        alive--;
        thread_release(thread);
    } else {
        service_catch_up();
    }
    return r;
}

/* glibc's does not go through pthread_create(). An int result is read from the pointer's register.
 */
_export_ int thrd_create(thrd_t *id, thrd_start_t start, void *argument) {
    int r = pthread_create(id, NULL, (void *(*)(void *))(void *)start, argument);
    return r == 0 ? thrd_success : r == ENOMEM ? thrd_nomem : thrd_error;
}

_export_ int pthread_setname_np(pthread_t id, const char *name) {
    int r = NEXT(pthread_setname_np)(id, name);
    thread_names_version++;
    return r;
}
