/* The contract between the preload, which is the host, and the core that it loads.
 * Neither links against the other: each gets a table of the other's functions. */
#pragma once

#include <pthread.h>

#include "preload/heap/allocator.h"
#include "preload/heap/builtin.h"
#include "preload/heap/control.h"
#include "preload/heap/objects.h"
#include "preload/heap/peak.h"
#include "preload/heap/totals.h"
#include "preload/sampler/sample.h"
#include "preload/sampler/timers.h"
#include "preload/tree/owner.h"
#include "preload/unwind/modules.h"
#include "settings/settings.h"

/* Raise it with any change to a structure that both sides see. */
#define HOST_VERSION PROFHTTP_VERSION "/1"

#define CORE_FILE "libprofhttp-core.so"
#define CORE_ENTRY "profhttp_core_entry"

#define OWN_THREADS_MAX 96

struct own_thread_info {
    pid_t tid;
    uintptr_t stack; /* an address in it */
};

/* Functions that the core calls as they are declared above. */
// clang-format off
#define HOST_FUNCTIONS(X)                                                                          \
    X(walk_stack) X(cfi_function_start) X(modules_update) X(modules_pin) X(modules_unpin)          \
    X(ring_drain) X(ring_release) X(sample_claim_perf_fd)                                          \
    X(threads_all) X(thread_release) X(thread_get_labels)                                          \
    X(timers_set_period) X(timers_adopt) X(timers_thread_ends) X(timers_refused)                   \
    X(heap_get_status) X(heap_set_active) X(heap_set_paused) X(heap_dump) X(heap_get_stats)        \
    X(heap_print_stats) X(heap_release_own) X(builtin_ranges) X(totals_all) X(totals_overflowed)   \
    X(peak_get) X(objects_set_interval)                                                            \
    X(tree_list) X(tree_open) X(tree_watch)
// clang-format on

struct host {
    const char *version;
    const struct settings *settings;
    const struct tree_identity *tree;
    struct ring *ring;
    const int64_t *kernel_tick_ns;
    const int64_t *start_ns; /* of this process, on the monotonic clock */
    const char *executable;
    int argc;
    char **argv;
    uintptr_t code_start, code_end; /* of the preload */

    /* What the program's own calls reach. */
    struct allocator allocator;
    __typeof__(sigaction) *sigaction;
    __typeof__(pthread_create) *pthread_create;

    /* Starts a detached thread of ours. */
    int (*spawn)(const char *name, void *(*run)(void *), void *argument);
    size_t (*own_threads)(struct own_thread_info threads[OWN_THREADS_MAX]);
    int64_t (*own_cpu_ns)(void);

    /* Around anything that takes a lock of the loader's or a library's: fork waits meanwhile. */
    void (*gate_enter)(void);
    void (*gate_leave)(void);

    /* Takes SIGPROF back if it was set behind our back, as by a raw system call. */
    void (*reclaim_signal)(void);

    /* Whether the program has a SIGPROF handler of its own. */
    bool (*program_profiles)(void);

    /* One whole line for stderr, without its newline. */
    void (*log_line)(enum log_level level, const char *line);

    /* Makes the service thread call tend() soon. */
    void (*wake_service)(void);

#define DECLARE(function) __typeof__(function) *function;
    HOST_FUNCTIONS(DECLARE)
#undef DECLARE
};

/* All are called on the service thread. */
struct core {
    /* Once in each process. A fork child abandons what it inherited, locks included. */
    void (*init)(void);

    /* Our threads may run, and must end. Captures that no request waits for live on between. */
    void (*start)(void);
    void (*stop)(void);

    /* Takes the listening socket; and the stream of a request that the owner passed on. */
    int (*serve)(int listener);
    void (*answer)(int stream);

    /* Returns when it is next due. */
    int64_t (*tend)(void);

    /* PROFHTTP_SIGNAL arrived. */
    void (*toggle)(void);

    /* The program is about to exit or exec: answer and write what can be. */
    void (*flush)(bool exiting);
};

/* NULL if the host is of another version. Any thread; it only stores the pointer. */
typedef const struct core *core_entry_fn(const struct host *host);

/* In the core. */
extern const struct host *host;
