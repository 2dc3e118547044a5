/* The contract between the preload, which is the host, and the core that it loads.
 *
 * Neither links against the other: each gets a table of the other's functions. The core only reads
 * what the host gives it, and changes the host's state through these functions alone. They are for
 * our threads, and return 0 or a negative errno unless they say otherwise. */
#pragma once

#include <pthread.h>
#include <signal.h>

#include "abi/heap.h"
#include "abi/history.h"
#include "abi/interpreter.h"
#include "abi/mappings.h"
#include "abi/sample.h"
#include "abi/tree.h"
#include "settings/settings.h"

#define CORE_FILE "libprofhttp-core.so"
#define CORE_ENTRY "profhttp_core_entry"

/* What a client is told, with status 503. */
#define NO_THREAD_MESSAGE                                                                          \
    "the profiler cannot start a thread to answer: the process is at its limit of threads or "     \
    "memory (see ulimit -u, ulimit -v and pids.max); try again"

#define OWN_VARIABLES_SIZE 256
#define OWN_VARIABLES_ALIGNMENT 16

struct host {
    /* Always first. ABI_VERSION, which the build derives from the text of this folder. */
    const char *version;

    /* The process */
    const struct settings *settings;
    const char *executable;
    int argc;
    char **argv;
    struct address_range code;  /* of the preload */
    int64_t (*start_ns)(void);  /* on the monotonic clock */
    bool (*founded_tree)(void); /* whether it is the first process of its tree */
    /* One whole line for stderr, without its newline. */
    void (*log_line)(enum log_level level, const char *line);

    /* What the program's own calls reach */
    struct allocator allocator;
    __typeof__(sigaction) *sigaction;
    __typeof__(pthread_create) *pthread_create;

    /* Our threads */
    int (*spawn)(const char *name, void *(*run)(void *), void *argument); /* detached */
    size_t (*own_threads)(struct own_thread_info threads[OWN_THREADS_MAX]);
    int64_t (*own_cpu_ns)(void);
    /* OWN_VARIABLES_SIZE bytes of the calling thread's, zeroed at first. NULL on the program's. */
    char *(*own_variables)(void);
    /* Makes the service thread call tend() soon. */
    void (*wake_service)(void);
    /* Around anything that takes a lock of the loader's or a library's: fork waits meanwhile. */
    void (*gate_enter)(void);
    void (*gate_leave)(void);

    /* The program's threads, each in a numbered slot. The main thread has slot 0. */
    size_t (*thread_slots)(void);
    void (*thread_describe)(size_t slot, struct thread_info *info);
    size_t (*thread_labels)(size_t slot, char labels[LABELS_SIZE]); /* returns their size */

    /* Sampling. -ENOTSUP if objects are asked for, and allocations do not pass through us. */
    int (*sampler_set_rates)(const struct sampler_rates *rates);
    /* Catches up with threads that came and went. Returns how long until it should again. */
    int64_t (*sampler_tend)(void);
    /* Leaves no signal on its way that the new program would get. */
    void (*sampler_prepare_exec)(void);
    void (*sampler_get_status)(struct sampler_status *status);
    /* Hands over the waiting samples, oldest first, and says what there was no room for: for each
     * kind, nanoseconds or a count. One thread at a time. */
    void (*samples_drain)(raw_sample_fn *visit, int64_t dropped[CAPTURE_KIND_COUNT]);
    /* Gives their pages back, while nothing is sampled. */
    void (*samples_release)(void);
    /* A wait ends early if, since the ticket was taken, samples piled up or wake was called. */
    uint32_t (*samples_ticket)(void);
    void (*samples_wait)(uint32_t ticket, int64_t deadline);
    void (*samples_wake)(void);

    /* Code and stacks: see preload/unwind. */
    enum walk_end (*walk_stack)(struct walk *walk);
    uintptr_t (*function_start)(uintptr_t address);
    size_t (*modules_update)(const struct module **modules);
    bool (*modules_pin)(void);
    void (*modules_unpin)(void);

    /* The interpreter. The table is NULL if the process never had one. */
    const struct interpreter_table *(*interpreter_get_table)(void);
    /* Both write a walk's frames with the interpreter's among them, up to MIXED_FRAMES_MAX, and
     * return how many. The second reads the interpreter's from the thread. */
    size_t (*mix_runs)(const struct walk *walk, bool is_cut, struct runs runs, uint64_t *out);
    size_t (*mix_blocked)(const struct blocked_thread *thread, uint64_t *out);
    /* The lock that the thread in the slot needs to run interpreted code. False for none. */
    bool (*interpreter_get_lock)(size_t slot, struct interpreter_lock *out);

    /* Locks: see preload/locks/wrappers.h. */
    int (*locks_watch)(uintptr_t gil);
    void (*locks_unwatch)(void);
    struct address_range (*libc_function)(const char *name);

    /* The heap: see preload/heap/control.h. */
    void (*heap_get_status)(struct heap_status *status);
    int (*heap_set_active)(bool active);
    void (*heap_set_paused)(bool paused);
    int (*heap_dump)(struct buffer *out);
    int (*heap_get_stats)(struct heap_stats *stats);
    int (*heap_ask_allocator)(struct heap_stats *stats);
    int (*heap_print_stats)(bool json, struct buffer *out);
    int (*heap_get_peak)(struct heap_peak *copy);
    /* *cursor starts at 0. False at the end. */
    bool (*heap_next_total)(size_t *cursor, struct heap_total *total);
    /* The memory that the built-in jemalloc has mapped. Returns the number of ranges. */
    size_t (*heap_ranges)(const struct address_range **ranges);
    /* Visit the large blocks, which lie outside those ranges: the live ones, and the freed ones
     * that are kept for reuse. *cursor starts at 0. False at the end. */
    bool (*heap_next_large)(size_t *cursor, struct address_range *range);
    bool (*heap_next_kept)(size_t *cursor, struct address_range *range);
    void (*heap_release_own)(void);

    /* Anonymous mappings, by address. *after starts at 0, and is UINTPTR_MAX after the last. */
    size_t (*mappings_copy)(uintptr_t *after, struct seen_mapping out[MAPPINGS_BATCH]);
    /* This part of the mapping with that ticket is gone. */
    void (*mappings_forget)(struct address_range range, uint64_t ticket);
    /* Visits the pages of the preload and of the built-in allocator. */
    void (*mappings_visit_own)(range_fn *visit, void *context);
    void (*mappings_get_status)(struct mappings_status *status);

    /* The history: see preload/service/keeper.h and preload/history/segments.h. */
    void (*history_get_status)(struct history_status *status);
    size_t (*history_get_points)(struct history_point points[HISTORY_POINTS_MAX + 1]);
    int64_t (*history_children_cpu_ns)(int64_t from_ns, int64_t to_ns);
    bool (*history_pin)(size_t number, struct history_segment *segment);
    void (*history_unpin)(size_t number);
    void (*history_add_wall)(const struct raw_sample *sample);

    /* The tree, in the port's owner: see preload/tree/owner.h. */
    size_t (*tree_list)(struct tree_member *members);
    int (*tree_open)(pid_t pid);
    int (*tree_watch)(int eventfd, bool watch);
};

/* All are called on the service thread. */
struct core {
    /* Once in each process. A fork child abandons what it inherited, locks included. */
    void (*init)(void);
    /* start() lets the core run threads, and stop() ends them all. A capture that no request waits
     * for goes on from a stop to the next start. */
    void (*start)(void);
    void (*stop)(void);

    /* Borrows the listening socket, for as long as is_serving(). The server ends in tend(), once
     * it has no client. -EAGAIN if it cannot start a thread. */
    int (*serve)(int listener);
    bool (*is_serving)(void);
    /* A civetweb that the program loaded first is bound to the preload's functions of these names,
     * not to the core's. On our threads those ask here, and make the call only if told false. */
    bool (*takes_thread)(pthread_t *id, void *(*run)(void *), void *argument);
    bool (*takes_listen)(int fd);
    bool (*takes_accept)(int fd, void *address, unsigned *size, int *client);
    /* Takes the stream of a request that the port's owner passed on. */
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
