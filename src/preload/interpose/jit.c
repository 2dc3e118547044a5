/* How a JIT compiler gives an unwinder the unwind data of its code. We note the data, and pass the
 * call on. The unwinder is often loaded later than we are, and there can be more than one. */
#include "base/dynsym.h"
#include "base/sys.h"
#include "preload/runtime/loader_locks.h"
#include "preload/runtime/next.h"
#include "preload/runtime/process.h"
#include "preload/unwind/generated.h"

#define REGISTER "__register_frame"
#define DEREGISTER "__deregister_frame"

typedef void frame_fn(void *records);

struct unwinders {
    const struct link_map *first;
    bool are_several;
};

static void find_unwinders(void *context) {
    struct unwinders *found = context;
    found->first = dynsym_definer(dynsym_self()->l_next, REGISTER);
    found->are_several = found->first && dynsym_definer(found->first->l_next, REGISTER);
}

/* As the loader chooses: among the global objects, and then among those that the caller needs. */
static const struct link_map *choose_unwinder(void *caller) {
    void *function = dlsym(RTLD_NEXT, REGISTER);
    const struct link_map *object = function ? NULL : dynsym_object_at((uintptr_t)caller);
    void *handle = object ? NEXT(dlopen)(object->l_name, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    if (handle) {
        function = dlsym(handle, REGISTER);
        NEXT(dlclose)(handle);
    }
    dlerror();
    object = dynsym_object_at((uintptr_t)function);
    return object == dynsym_self() ? NULL : object;
}

/* The object whose function the caller would call without us, or NULL. */
static const struct link_map *unwinder_of(void *caller) {
    KEEP_ERRNO;
    struct unwinders found = {0};
    loader_list_hold_steady((struct steady_call){find_unwinders, &found});
    return (found.are_several ? choose_unwinder(caller) : NULL) ?: found.first;
}

static void do_nothing(void *records) {
    (void)records;
}

/* NOLINTBEGIN(bugprone-reserved-identifier) */
_export_ void __register_frame(void *records) {
    const struct link_map *unwinder = unwinder_of(__builtin_return_address(0));
    frame_fn *next = dynsym_address(unwinder, REGISTER);
    generated_add(records, dynsym_address(unwinder, DEREGISTER) ?: do_nothing, process.active);
    if (next)
        next(records);
}

/* An unwinder aborts on records that it was never given, so they go to the one that has them. */
_export_ void __deregister_frame(void *records) {
    frame_fn *next = generated_remove(records);
    if (!next)
        next = dynsym_address(unwinder_of(__builtin_return_address(0)), DEREGISTER);
    if (next)
        next(records);
}
/* NOLINTEND(bugprone-reserved-identifier) */
