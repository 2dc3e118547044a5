/* Names, files, lines and inline frames for the addresses in a profile.
 * Our threads, any number at once: nothing is kept between calls. */
#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "lib/profile/profile.h"

/* One executable segment of an ELF object that this process has, or had, loaded. */
struct symbol_module {
    const char *path;              /* "[vdso]" for the vdso; the file may be gone or replaced */
    const char *build_id;          /* lower-case hex, or "" */
    uint64_t start, limit, offset; /* page-aligned, as in the process's maps */
    uint64_t bias;                 /* address in memory minus address in the file's headers */
    uint64_t header;               /* where its ELF header is in memory; 0 once it is unloaded */
    bool is_executable;            /* the main program, which /proc/thread-self/exe opens */
};

struct symbol_scope {
    /* A mapping is matched to one of these by build id, or by path if the mapping has none. A
     * location with no mapping is matched by address if own_addresses is set. */
    const struct symbol_module *modules;
    size_t module_count;
    bool own_addresses;

    /* Whether the path of a mapping that matches no module may be opened. Never for an upload. */
    bool open_paths;
    size_t closed_mappings; /* the last so many are never opened */

    /* If not 0, locations outside every ELF mapping are looked up in /tmp/perf-PID.map. */
    pid_t perf_map_pid;

    /* Where separate debug files are installed; NULL for /usr/lib/debug. */
    const char *debug_folder;

    /* Optional, and asked often. Once it returns true, symbolize() gives up with -ECANCELED. */
    bool (*cancelled)(void *context);
    void *context;
};

/* Names the locations that have no lines yet and leaves the others. A module that cannot be read is
 * no error: a comment says so. */
int symbolize(struct profile *profile, const struct symbol_scope *scope, struct error *error);

/* Has the loader allocate this thread's variables of libdw and libelf now. It would otherwise do so
 * in the middle of symbolize(), when memory is scarcest, and it ends the process if it cannot. */
void symbolize_prepare_thread(void);
