#include "lib/symbol/nameless_file.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/file.h"

/* The main thread's descriptors, which are the program's. Our threads have their own. */
#define DESCRIPTORS "/proc/self/fd"

static bool leads_to(const char *link, const char *path) {
    char target[PATH_MAX] = "";
    const char *rest =
        readlink(link, target, sizeof target - 1) > 0 ? startswith(target, path) : NULL;
    return rest && (!rest[0] || streq(rest, " (deleted)"));
}

int nameless_file_find(const struct symbol_module *module, nameless_file_fn *offer, void *context) {
    char link[sizeof DESCRIPTORS + NAME_MAX + 1];
    _cleanup_(closedirp) DIR *folder = opendir(DESCRIPTORS);
    int r = 0;
    for (const struct dirent *entry; r == 0 && folder && (entry = readdir(folder));) {
        snprintf(link, sizeof link, DESCRIPTORS "/%s", entry->d_name);
        if (leads_to(link, module->path))
            r = offer(context, link);
    }
    snprintf(link, sizeof link, "/proc/self/map_files/%" PRIx64 "-%" PRIx64, module->start,
             module->limit);
    return r == 0 && leads_to(link, module->path) ? offer(context, link) : r;
}
