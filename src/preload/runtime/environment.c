#include "preload/runtime/environment.h"

#include <stdio.h>

#include "base/dynsym.h"
#include "preload/runtime/process.h"

static char tree_entry[TREE_VARIABLE_SIZE];

/* Not setenv(): bash has one of its own, which does not work before its main. What is allocated
 * here lives as long as the process. */
static void put(char *entry) {
    size_t name_size = strcspn(entry, "=") + 1, count = 0;
    for (; environ[count]; count++)
        if (strncmp(environ[count], entry, name_size) == 0) {
            environ[count] = entry;
            return;
        }
    /* First, since programs that reuse the strings for their title take the last as the end. */
    char **grown = malloc((count + 2) * sizeof *grown);
    if (!grown)
        return;
    grown[0] = entry;
    memcpy(grown + 1, environ, (count + 1) * sizeof *grown);
    environ = grown;
}

void environment_update_tree(void) {
    tree_identity_format(&process.tree, tree_entry);
}

void environment_publish_tree(void) {
    environment_update_tree();
    put(tree_entry);
}

void environment_fix_preload(const char *own_path) {
    const char *given = dynsym_self()->l_name, *list = environment_get(environ, "LD_PRELOAD");
    if (given[0] == '/' || !list || strpbrk(own_path, ": "))
        return;
    for (const char *item = list; *item; item += strspn(item, ": ")) {
        size_t size = strcspn(item, ": ");
        char *entry;
        if (size == strlen(given) && startswith(item, given) &&
            asprintf(&entry, "LD_PRELOAD=%.*s%s%s", (int)(item - list), list, own_path,
                     item + size) >= 0) {
            put(entry);
            return;
        }
        item += size;
    }
}

void environment_anchor_path(const char *name, char *path) {
    char folder[PATH_MAX], *entry;
    if (path[0] == '\0' || path[0] == '/' || !getcwd(folder, sizeof folder) ||
        strlen(folder) + 1 + strlen(path) >= PATH_MAX ||
        asprintf(&entry, "%s=%s/%s", name, streq(folder, "/") ? "" : folder, path) < 0)
        return;
    const char *absolute = entry + strlen(name) + 1;
    memcpy(path, absolute, strlen(absolute) + 1);
    put(entry);
}
