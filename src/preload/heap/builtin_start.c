#include "preload/heap/builtin_start.h"

#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>

#include "preload/heap/builtin_api.h"
#include "preload/heap/early.h"
#include "preload/heap/fork.h"
#include "preload/heap/large_table.h"
#include "preload/heap/live.h"
#include "preload/heap/other_stack.h"
#include "preload/heap/profiler.h"
#include "preload/heap/system.h"

/* Tidying a thread's cache every 64 KiB, the default, is a tenth of the cost of malloc. The cache
 * takes blocks as large as zlib's, and fewer of each size, so it can hold about as much in all. */
#define CACHE_OPTIONS "tcache_gc_incr_bytes:1048576,tcache_max:131072,tcache_nslots_large:4"

/* From 5.3.1, its dumps would count a block by a size class that the block does not have. */
#if JEMALLOC_MAY_DROP_CLASSES
#define OPTIONS CACHE_OPTIONS ",disable_large_size_classes:false"
#else
#define OPTIONS CACHE_OPTIONS
#endif

/* Under a low limit on address space: unmap what is freed, and have few arenas, of 2 MiB each. */
#define CRAMPED_OPTIONS "retain:false,narenas:2"

/* For our threads alone. A cache for each would keep memory that we could not give back. */
#define OUR_THREADS_OPTIONS "narenas:1,tcache:false"

#define START_STACK_SIZE (64 * KIB)

_Atomic size_t builtin_direct_limit;

static atomic_bool is_put_off, has_failed;
static THREAD_LOCAL bool is_starting_here;

/* As things stood when the process began. */
static const char *users_options;
static bool starts_sampling;
static int cpu_count;

/* A key that is made late can be one whose use allocates, which jemalloc does not survive. */
static pthread_key_t key;
static void (*end_thread)(void *state);

static void on_thread_end(void *state) {
    end_thread(state);
}

int jemalloc_calls_key_create(pthread_key_t *made, void (*destructor)(void *state)) {
    end_thread = destructor;
    *made = key;
    return 0;
}

char *jemalloc_calls_getenv(const char *name) {
    return streq(name, "MALLOC_CONF") ? (char *)users_options : NULL;
}

/* The user is to hear of a bad MALLOC_CONF. The page size is no fault of theirs. */
static void print_message(void *context, const char *text) {
    (void)context;
    if (!strstr(text, "system page size"))
        sys_call(SYS_write, STDERR_FILENO, text, strlen(text));
}

static const char *make_options(void) {
    static char options[256];
    char sampling[PROFILER_OPTIONS_SIZE] = "", arenas[32] = CRAMPED_OPTIONS;
    if (JEMALLOC_CAN_PROFILE)
        profiler_options(starts_sampling, sampling);
    /* Its default is four times as many, and each holds on to free pages. */
    if (!system_is_cramped())
        snprintf(arenas, sizeof arenas, "narenas:%d", cpu_count);
    snprintf(options, sizeof options, "%s%s," OPTIONS, sampling, arenas);
    return options;
}

/* The first call starts it, and what libc allocates meanwhile must already come from it. It refuses
 * pages larger than it was built for before it gets that far. */
static void start(void) {
    size_t page, size = sizeof page;
    struct jemalloc *jemalloc = &allocator_choice.jemalloc;
    is_starting_here = true;
    jemalloc_malloc_conf = jemalloc->is_builtin ? make_options() : OUR_THREADS_OPTIONS;
    jemalloc_malloc_message = print_message;
    if (jemalloc_mallctl("arenas.page", &page, &size, NULL, 0) == 0) {
        if (jemalloc->is_builtin && !profiler_start())
            jemalloc->takes_samples = false;
        builtin_direct_limit = LARGE_SIZE;
    } else {
        /* For good: another thread would wait for ever for this one to finish the start. */
        live_watch_range(NULL, SIZE_MAX);
        has_failed = true;
    }
    is_put_off = false;
    is_starting_here = false;
}

/* It needs over 11 KiB of stack, and the caller of malloc may be a coroutine with less. */
static void start_once(void) {
    static _Alignas(16) char stack[START_STACK_SIZE] _bulky_;
    EXCLUDE_FORKS;
    if (builtin_direct_limit == 0 && !has_failed)
        call_on_stack(start, stack + sizeof stack);
}

bool builtin_start(void) {
    if (likely(builtin_direct_limit != 0) || is_starting_here || has_failed)
        return !has_failed;
    KEEP_ERRNO;
    uint64_t every_signal = UINT64_MAX, mask;
    sys_call(SYS_rt_sigprocmask, SIG_BLOCK, &every_signal, &mask, KERNEL_SIGSET_SIZE);
    start_once();
    sys_call(SYS_rt_sigprocmask, SIG_SETMASK, &mask, NULL, KERNEL_SIGSET_SIZE);
    return !has_failed;
}

bool builtin_has_failed(void) {
    return has_failed;
}

bool builtin_is_put_off(void) {
    return is_put_off;
}

static int control(const char *name, void *old, size_t *old_size, void *new, size_t new_size) {
    return builtin_start() ? jemalloc_mallctl(name, old, old_size, new, new_size) : ENOMEM;
}

static void print_stats(void (*write)(void *, const char *), void *context, const char *options) {
    heap_fork_note_profiler();
    if (builtin_start())
        jemalloc_malloc_stats_print(write, context, options);
}

static int count_cpus(void) {
    cpu_set_t set;
    return sched_getaffinity(0, sizeof set, &set) == 0 ? CPU_COUNT(&set) : CPU_SETSIZE / 2;
}

bool builtin_prepare(bool active, struct jemalloc *jemalloc) {
    if (pthread_key_create(&key, on_thread_end) != 0)
        return false;
    char link[1024] = "";
    sys_call(SYS_readlinkat, AT_FDCWD, "/etc/malloc.conf", link, sizeof link - 1);
    users_options = environment_get(environ, "MALLOC_CONF");
    cpu_count = count_cpus();
    *jemalloc = (struct jemalloc){control, print_stats, .is_builtin = true};
    /* Whoever has options for jemalloc's profiler means that profiler. */
    jemalloc->takes_samples =
        JEMALLOC_CAN_PROFILE && (strstr(link, "prof") || strstr(users_options ?: "", "prof"));
    starts_sampling = active && jemalloc->takes_samples;
    heap_fork_register();
    if (jemalloc->takes_samples)
        heap_fork_note_profiler();

    bool may_wait =
        !users_options && !link[0] && !system_is_cramped() && sysconf(_SC_PAGESIZE) == 4096;
    void *early_blocks = may_wait ? early_prepare() : NULL;
    if (!early_blocks)
        return builtin_start();
    live_watch_range(early_blocks, EARLY_SIZE);
    is_put_off = true;
    return true;
}

bool builtin_prepare_for_our_threads(void) {
    if (pthread_key_create(&key, on_thread_end) != 0)
        return false;
    system_list_exactly();
    heap_fork_register();
    return true;
}
