#include "preload/service/core_loader.h"

#include <stdio.h>

#include "base/dynsym.h"
#include "preload/runtime/gate.h"
#include "preload/runtime/next.h"
#include "preload/runtime/own_threads.h"
#include "preload/sampler/threads.h"
#include "preload/service/host_table.h"
#include "preload/service/leak_checker.h"
#include "preload/unwind/modules.h"

static char own_path[PATH_MAX] _bulky_;
static const struct core *_Atomic loaded;
static atomic_bool loader_may_be_stuck;

const char *core_locate(void) {
    const char *name = dynsym_self()->l_name;
    if (name[0] == '/' || !realpath(name, own_path))
        memcpy(own_path, name, strnlen(name, sizeof own_path - 1));
    return own_path;
}

/* Not the next in line, which may be a sanitizer's: that ends the program for RTLD_DEEPBIND. */
static void *libc_dlopen(const char *path, int flags) {
    const struct link_map *libc = dynsym_libc();
    __typeof__(dlopen) *function = (void *)(libc->l_addr + dynsym_find(libc, "dlopen")->st_value);
    return function(path, flags);
}

/* A leak checker may stand in front of us, and must not see the core start its threads. */
static const struct host *host_for_core(void) {
    static struct host past_the_checker;
    if (!leak_checker_is_present())
        return host_table();
    struct host table = *host_table();
    table.pthread_create = dynsym_address(dynsym_self(), "pthread_create");
    past_the_checker = table;
    return &past_the_checker;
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
    const struct core *core = entry(host_for_core());
    if (!core)
        error_format(error,
                     "%s is of another version than the preloaded library; restart the program",
                     path);
    return core;
}

void core_after_fork(bool had_other_threads) {
    loader_may_be_stuck |= had_other_threads;
}

const struct core *core_for_own_thread(void) {
    return is_own_thread ? loaded : NULL;
}

void core_load_ahead(void) {
    if (!loader_may_be_stuck)
        core_load(NULL);
}

const struct core *core_load(struct error *error) {
    /* A fork child may have inherited, locked for ever, the loader's lock on its list of objects.
     * If so, this thread hangs here, where it holds nothing. Inside dlopen() it would hang holding
     * the loader's main lock, and the program's next dlopen() or exit() would hang too. */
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
        leak_checker_pause();
        const struct core *core = open_core(error);
        leak_checker_resume();
        gate_leave();
        working_for_us = was_working;
        if (core)
            loaded = core;
    }
    return loaded;
}
