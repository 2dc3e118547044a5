#include "preload/runtime/core_loader.h"

#include <stdio.h>
#include <sys/auxv.h>

#include "base/dynsym.h"
#include "preload/interpose/signals.h"
#include "preload/runtime/gate.h"
#include "preload/runtime/log.h"
#include "preload/runtime/next.h"
#include "preload/runtime/own_threads.h"
#include "preload/runtime/process.h"
#include "preload/runtime/service.h"
#include "preload/sampler/sample.h"

#include <malloc.h>

/* Set by the linker: the bounds of this library's code. */
extern __attribute__((visibility("hidden"))) const char __ehdr_start[], __etext[];

static char own_path[PATH_MAX], executable[PATH_MAX];
static const struct core *_Atomic loaded;
static atomic_bool loader_may_be_stuck;

#define BY_NAME(function) .function = function,
#define ALLOCATOR_BY_NAME(type, function, ...) BY_NAME(function)

static struct host table = {.version = HOST_VERSION,
                            .settings = &process.settings,
                            .tree = &process.tree,
                            .ring = &sample_ring,
                            .kernel_tick_ns = &kernel_tick_ns,
                            .start_ns = &process.start_ns,
                            .executable = executable,
                            .code_start = (uintptr_t)__ehdr_start,
                            .code_end = (uintptr_t)__etext,
                            .allocator = {ALLOCATOR_SIGNATURES(ALLOCATOR_BY_NAME)},
                            .sigaction = sigaction,
                            .pthread_create = pthread_create,
                            .spawn = own_thread_spawn,
                            .own_threads = own_threads_list,
                            .own_cpu_ns = own_threads_cpu_ns,
                            .gate_enter = gate_enter,
                            .gate_leave = gate_leave,
                            .reclaim_signal = signals_reclaim,
                            .program_profiles = signals_program_profiles,
                            .log_line = log_line,
                            .wake_service = service_wake,
                            HOST_FUNCTIONS(BY_NAME)};

const char *core_locate(void) {
    const char *name = dynsym_self()->l_name;
    if (name[0] == '/' || !realpath(name, own_path))
        snprintf(own_path, sizeof own_path, "%s", name);
    table.argc = process.argc;
    table.argv = process.argv;
    return own_path;
}

static void find_executable(void) {
    char path[PATH_MAX] = {0};
    /* An emulator knows only the first, which is gone once the main thread has ended. */
    if (readlink("/proc/self/exe", path, sizeof path - 1) < 0 &&
        readlink("/proc/thread-self/exe", path, sizeof path - 1) < 0 &&
        !realpath((const char *)getauxval(AT_EXECFN), path))
        snprintf(path, sizeof path, "%s", program_invocation_name);
    if (endswith(path, " (deleted)"))
        *strrchr(path, ' ') = '\0';
    memcpy(executable, path, sizeof path);
}

/* Not the next in line, which may be a sanitizer's: that ends the program for RTLD_DEEPBIND. */
static void *libc_dlopen(const char *path, int flags) {
    const struct link_map *libc = dynsym_definer(dynsym_program(), "gnu_get_libc_version");
    __typeof__(dlopen) *function = (void *)(libc->l_addr + dynsym_find(libc, "dlopen")->st_value);
    return function(path, flags);
}

static const struct core *open_core(struct error *error) {
    /* Beside the real file (own_path may be a symlink); or, installed, in a folder there. */
    char folder[PATH_MAX], path[PATH_MAX];
    if (!realpath(own_path, folder))
        memcpy(folder, own_path, sizeof folder);
    *basename(folder) = '\0';
    snprintf(path, sizeof path, "%s" CORE_FILE, folder);
    if (access(path, F_OK) < 0)
        snprintf(path, sizeof path, "%sprofhttp/" CORE_FILE, folder);

    /* DEEPBIND keeps its libraries and the program's apart, in both directions. */
    void *handle = libc_dlopen(path, RTLD_NOW | RTLD_LOCAL | RTLD_DEEPBIND);
    core_entry_fn *entry = handle ? dlsym(handle, CORE_ENTRY) : NULL;
    if (!entry) {
        error_format(error, "cannot load the profiler's core: %s", dlerror());
        return NULL;
    }
    find_executable();
    const struct core *core = entry(&table);
    if (!core)
        error_format(error,
                     "%s is of another version than the preloaded library; restart the program",
                     path);
    return core;
}

void core_after_fork(bool had_other_threads) {
    loader_may_be_stuck |= had_other_threads;
}

void core_load_ahead(void) {
    if (!loader_may_be_stuck)
        core_load(NULL);
}

const struct core *core_load(struct error *error) {
    /* If it is, we wait here holding nothing, and not in dlopen(), holding its other lock. */
    if (loader_may_be_stuck) {
        modules_update(NULL);
        loader_may_be_stuck = false;
    }
    /* No lock of ours: the caller may hold the loader's, and loading twice does no harm. */
    if (!loaded) {
        KEEP_ERRNO;
        bool was_working = working_for_us;
        working_for_us = true;
        gate_enter();
        const struct core *core = open_core(error);
        gate_leave();
        working_for_us = was_working;
        if (core)
            loaded = core;
    }
    return loaded;
}
