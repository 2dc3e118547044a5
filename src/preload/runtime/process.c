#include "preload/runtime/process.h"

#include <stdio.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include "base/pages.h"

struct process process;

void process_adopt(void) {
    process.pid = sys_getpid();
    if (!process.is_original) {
        bool *page = pages_map(getpagesize());
        if (!page)
            return;
        sys_call(SYS_madvise, page, getpagesize(), MADV_WIPEONFORK);
        process.is_original = page;
    }
    *process.is_original = true;
}

bool process_founded_tree(void) {
    return process.tree.founder_pid == (uint64_t)sys_getpid();
}

const char *process_executable(void) {
    static char path[PATH_MAX] _bulky_;
    if (path[0])
        return path;
    /* An emulator knows only the first, which is gone once the main thread has ended. */
    if (readlink("/proc/self/exe", path, sizeof path - 1) < 0 &&
        readlink("/proc/thread-self/exe", path, sizeof path - 1) < 0 &&
        !realpath((const char *)getauxval(AT_EXECFN), path))
        snprintf(path, sizeof path, "%s", program_invocation_name);
    if (endswith(path, " (deleted)"))
        *strrchr(path, ' ') = '\0';
    return path;
}
