/* Sampling in front of an allocator that has no profiler for us to use.
 * Inside malloc, on any thread. */
#pragma once

#include "preload/heap/allocator.h"
#include "preload/heap/countdown.h"
#include "preload/heap/hook.h"

/* Wraps the functions of the table. `may_nest` if one of them may call another by its exported
 * name, and so come through us a second time. Inside the first allocation. */
void front_start(struct allocator *functions, bool may_nest);

/* Whether this thread is inside such a function. An exception can leave it set, until the next
 * allocation ends. */
extern __attribute__((visibility("hidden"))) THREAD_LOCAL bool front_is_inside;

static inline bool front_chooses(size_t size) {
    return countdown_chooses(size) && !front_is_inside;
}

/* These define front_NAME(), which stands in front of next.NAME. All but the fast path is in a
 * second function, so that the first needs no frame. `bytes` is the size asked for, and `block`
 * must be the name of the parameter for the block. */

#define FRONT_ALLOCATE(name, parameters, arguments, bytes)                                         \
    static __attribute__((noinline)) void *slow_##name parameters {                                \
        bool is_chosen = front_chooses(bytes);                                                     \
        void *made = next.name arguments;                                                          \
        return is_chosen ? hook_sample(made, bytes, SOURCE_MALLOC) : made;                         \
    }                                                                                              \
    static void *front_##name parameters {                                                         \
        return countdown_passes(bytes) ? next.name arguments : slow_##name arguments;              \
    }

/* With a size of 0, NULL means that the block was freed. */
#define FRONT_RESIZE(name, parameters, arguments, bytes)                                           \
    static __attribute__((noinline)) void *slow_##name parameters {                                \
        bool is_chosen = front_chooses(bytes);                                                     \
        struct live_slot *old = live_detach(block);                                                \
        void *made = next.name arguments;                                                          \
        if (made || (bytes) == 0)                                                                  \
            hook_resample(old, is_chosen ? made : NULL, bytes, SOURCE_MALLOC);                     \
        else                                                                                       \
            live_reattach(old);                                                                    \
        return made;                                                                               \
    }                                                                                              \
    static void *front_##name parameters {                                                         \
        bool passes = !live_may_hold(block) && countdown_passes(bytes);                            \
        return passes ? next.name arguments : slow_##name arguments;                               \
    }

#define FRONT_FREE(name, parameters, arguments)                                                    \
    static __attribute__((noinline)) void slow_##name parameters {                                 \
        live_remove(block);                                                                        \
        next.name arguments;                                                                       \
    }                                                                                              \
    static void front_##name parameters {                                                          \
        if (live_may_hold(block))                                                                  \
            slow_##name arguments;                                                                 \
        else                                                                                       \
            next.name arguments;                                                                   \
    }

/* Defines shielded_NAME(), which calls bare.NAME with front_is_inside set. */
#define FRONT_SHIELD(type, name, parameters, arguments)                                            \
    static type shielded_##name parameters {                                                       \
        front_is_inside = true;                                                                    \
        type result = bare.name arguments;                                                         \
        front_is_inside = false;                                                                   \
        return result;                                                                             \
    }

/* The size of an array, or one that no allocator gives. */
static inline size_t front_array_size(size_t count, size_t size) {
    return __builtin_mul_overflow(count, size, &size) ? SIZE_MAX : size;
}
