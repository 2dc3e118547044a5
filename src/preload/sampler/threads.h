/* The program's threads: one slot for each, with what the signal handler needs of it.
 * The program's threads or ours, outside handlers, unless a function says otherwise. */
#pragma once

#include <signal.h>

#include "preload/sampler/ring.h"
#include "preload/unwind/walk.h"

#define THREADS_MAX 65536
#define SIGNAL_STACK_SIZE (512 * KIB)

/* Written by its thread, and read by that thread's handler and by the collector. The writer fills
 * the copy that is not current, then counts up. */
struct labels {
    _Atomic uint32_t version;
    struct {
        uint16_t size;
        char text[LABELS_SIZE];
    } copies[2];
};

/* Pages that stay with the slot. The handler runs on a stack of its own, because the kernel's
 * signal frame alone, up to 11 KiB, can overflow a coroutine's or a small thread's. */
struct thread_area {
    uint8_t signal_stack[SIGNAL_STACK_SIZE];
    struct labels labels;
    uint64_t frames[STACK_FRAMES_MAX];
};

struct thread {
    _Alignas(64) _Atomic pid_t tid; /* 0 while no thread runs in the slot */
    uint8_t inherited_masks;        /* from its maker: see preload/signals/masks.h */
    bool is_adopted;                /* found in /proc: it did not start through pthread_create */
    bool has_labels;
    bool is_sampled_from_birth; /* by the timer that it has now */
    atomic_bool awaits_first_tick;
    atomic_bool is_parked; /* its timer stands still: see preload/signals/parking.h */
    uint16_t last_depth;   /* of its last sample's native stack */
    uint32_t name_version;
    char name[THREAD_NAME_SIZE];
    uintptr_t stack_low, stack_high; /* 0 if unknown */
    uintptr_t handle;                /* its pthread_t, unless it is adopted */
    struct thread_area *area;
    _Atomic int64_t period; /* of its timer; 0 while it has none */

    int64_t sampled_ns; /* the weight of its samples, since it was born */

    int64_t history_carry_ns; /* CPU time short of a period of the history; -1 at first */

    struct lock lock; /* over the timer and the perf event, against the thread's end */
    int timer;
    _Atomic int64_t perf_period; /* 0 unless a perf event samples its user time */
    int64_t system_ns;           /* its kernel time at the last tick; -1 at first */
    int64_t unsampled_ns;        /* its CPU time less sampled_ns, as the event began */

    /* The lock that it waits for, while a capture times that: see preload/locks/contention.h. */
    struct program_lock awaited;
    _Atomic int64_t waits_since_ns; /* 0 if there is none */

    /* From pthread_create to the new thread. */
    void *(*start)(void *);
    size_t stack_size;
    union {
        void *argument;
        struct thread *next_free; /* while the slot is free */
    };
};

/* The calling thread's slot, or NULL. Safe in a handler. */
extern THREAD_LOCAL struct thread *current_thread;

/* Set on our own threads, and on the program's while they allocate for us. */
extern THREAD_LOCAL bool working_for_us;

/* Counts the renaming of any thread. */
extern _Atomic uint32_t thread_names_version;

int threads_init(void);

/* Every slot that was ever used. Safe in a handler. */
size_t threads_all(struct thread **threads);

/* A slot for a thread that is about to start, or NULL. */
struct thread *thread_reserve(void);
void thread_release(struct thread *thread);

/* On the thread itself, at its start and its end. */
void thread_enter(struct thread *thread, uintptr_t stack_low, uintptr_t stack_high);
void thread_leave(void);

/* Frees every slot but the caller's. */
void threads_after_fork(void);

/* Installs the caller's signal stack. */
void thread_use_signal_stack(void);

/* The name that the calling thread has now, of THREAD_NAME_SIZE bytes. Safe in a handler. */
const char *thread_name(struct thread *thread);

/* Sets a label of the calling thread; removes it if value is NULL, and all if key is. */
int thread_set_label(const char *key, const char *value);

/* Copies up to LABELS_SIZE bytes and returns their number. Safe in a handler. */
size_t thread_get_labels(const struct thread *thread, char *text);

/* For the core, which knows a thread by the number of its slot. abi/host.h describes them. */
size_t thread_slots(void);
void thread_describe(size_t slot, struct thread_info *info);
size_t thread_labels(size_t slot, char labels[LABELS_SIZE]);
