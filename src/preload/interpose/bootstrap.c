#include "preload/interpose/bootstrap.h"

#include <sys/auxv.h>

#include "preload/entry/entry.h"
#include "preload/heap/allocator.h"
#include "preload/heap/separate.h"
#include "preload/interpose/children.h"
#include "preload/runtime/process.h"

extern void *__libc_stack_end; /* NOLINT(bugprone-reserved-identifier) */

/* The first allocation can come before libc has set environ. The kernel left argc, argv and the
 * environment at the top of the stack. */
static char **initial_environment(void) {
    long *argc = __libc_stack_end;
    return (char **)(argc + 1 + *argc + 1);
}

/* Chromium's and Electron's zygote aborts if it finds a thread beside its own, and so do its forks.
 */
static bool must_be_alone(void) {
    long *argc = __libc_stack_end;
    char **argv = (char **)(argc + 1);
    for (long i = 1; i < *argc; i++)
        if (streq(argv[i], "--type=zygote"))
            return true;
    return false;
}

void bootstrap(void) {
    static bool done;
    if (done)
        return;
    done = true;
    if (entry_stands_aside()) {
#define PASS_ON(type, function, ...) allocator.function = entry_next(#function);
        ALLOCATOR_SIGNATURES(PASS_ON)
#undef PASS_ON
        return;
    }
    KEEP_ERRNO;
    allocator_use_next();
    if (getauxval(AT_SECURE))
        return;

    /* jemalloc reads MALLOC_CONF from it too. */
    char **old_environ = environ;
    environ = environ ?: initial_environment();

    const struct settings *settings = &process.settings;
    settings_parse(environ, NULL, &process.settings);
    process.inherited_tree = tree_identity_inherit(environ, settings, &process.tree);
    bool left_alone = process.inherited_tree &&
                      (process.tree.sandboxed || (!settings->children && !process_founded_tree()));
    process.wanted = settings->enable && !left_alone && !must_be_alone();
    if (process.wanted) {
        allocator_choose(settings);
        separate_heap_prepare();
        children_init();
    }
    environ = old_environ;
}
