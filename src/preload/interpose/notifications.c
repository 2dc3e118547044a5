/* SIGEV_THREAD notifications. glibc starts their threads past pthread_create(), and a timer's with
 * every signal blocked, so they reach the program's function through an entry point of ours. */
#include "preload/interpose/program_threads.h"
#include "preload/runtime/next.h"
#include "preload/runtime/process.h"

typedef void callback_fn(union sigval value);

/* A thread can still start after its timer is deleted, so nothing here is ever freed. The value
 * stays the program's, and each distinct function gets an entry point of its own. */
// clang-format off
#define EACH_ENTRY(X)                                                                              \
    X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7) X(8) X(9) X(10) X(11) X(12) X(13) X(14) X(15)          \
    X(16) X(17) X(18) X(19) X(20) X(21) X(22) X(23) X(24) X(25) X(26) X(27) X(28) X(29) X(30) X(31)
// clang-format on
#define ENTRIES 32

static struct callback {
    callback_fn *_Atomic function;
    _Atomic size_t stack_size; /* the smallest that was asked for */
} callbacks[ENTRIES];

/* Each ends in a tail call, so that it is in nobody's stack traces. */
#define DEFINE_ENTRY(index)                                                                        \
    static void entry_##index(union sigval value) {                                                \
        program_thread_arrives(callbacks[index].stack_size);                                       \
        callbacks[index].function(value);                                                          \
    }
EACH_ENTRY(DEFINE_ENTRY)

#define LIST_ENTRY(index) entry_##index,
static callback_fn *const entries[ENTRIES] = {EACH_ENTRY(LIST_ENTRY)};

static void note_stack_size(struct callback *callback, const pthread_attr_t *attributes) {
    pthread_attr_t defaults;
    pthread_attr_init(&defaults);
    size_t size = 0, known = callback->stack_size;
    pthread_attr_getstacksize(attributes ?: &defaults, &size);
    while ((known == 0 || size < known) &&
           !atomic_compare_exchange_weak(&callback->stack_size, &known, size))
        continue;
}

/* Whether there is an event to use in place of the program's. */
static bool reroute(const struct sigevent *event, struct sigevent *rerouted) {
    if (!process.active || !event || event->sigev_notify != SIGEV_THREAD ||
        !event->sigev_notify_function)
        return false;
    for (size_t i = 0; i < ENTRIES; i++) {
        callback_fn *known = NULL, *function = event->sigev_notify_function;
        if (!atomic_compare_exchange_strong(&callbacks[i].function, &known, function) &&
            known != function)
            continue;
        note_stack_size(&callbacks[i], event->sigev_notify_attributes);
        *rerouted = *event;
        rerouted->sigev_notify_function = entries[i];
        return true;
    }
    return false;
}

_export_ int timer_create(clockid_t clock, struct sigevent *event, timer_t *timer) {
    struct sigevent rerouted;
    return NEXT(timer_create)(clock, reroute(event, &rerouted) ? &rerouted : event, timer);
}

_export_ int mq_notify(mqd_t queue, const struct sigevent *event) {
    struct sigevent rerouted;
    return NEXT(mq_notify)(queue, reroute(event, &rerouted) ? &rerouted : event);
}
