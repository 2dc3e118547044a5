/* The loader's functions. Each but dlclose() ends in a tail call, because the loader picks the
 * search path, and the meaning of RTLD_NEXT, by the address of its caller. */
#include "base/dynsym.h"
#include "preload/heap/foreign.h"
#include "preload/interpose/bare_fork.h"
#include "preload/interpose/bootstrap.h"
#include "preload/interpose/redirect.h"
#include "preload/runtime/loader_locks.h"
#include "preload/runtime/next.h"
#include "preload/runtime/process.h"
#include "preload/sampler/interpreters.h"
#include "preload/unwind/modules.h"

static void update_modules(void) {
    if (!loader_list_try_patiently())
        return;
    modules_update(NULL);
    loader_list_release();
}

_export_ int dlclose(void *handle) {
    if (!process.active)
        return NEXT(dlclose)(handle);
    modules_before_unload();
    update_modules();
    int r = NEXT(dlclose)(handle);
    interpreters_after_unload();
    update_modules();
    modules_after_unload();
    bare_fork_forget_unloaded();
    return r;
}

_export_ void *dlopen(const char *file, int flags) {
    /* Such a library looks in libc before it looks in us. */
    if (flags & RTLD_DEEPBIND)
        redirect_for_deep_binding();
    return NEXT(dlopen)(file, flags);
}

_export_ void *dlmopen(Lmid_t namespace, const char *file, int flags) {
    bootstrap();
    if (namespace != LM_ID_BASE)
        foreign_expect_blocks();
    else if (flags & RTLD_DEEPBIND)
        redirect_for_deep_binding();
    return NEXT(dlmopen)(namespace, file, flags);
}

/* NEXT() cannot find these two, since it calls them. */
static void *_Atomic next_dlsym, *_Atomic next_dlvsym;

/* Our own look-ups want libc's real functions, and are all made before redirect_libc().
 * Returns whether the loader may find libc's function where it should find ours. */
static bool before_look_up(const char *name, const void *caller) {
    const struct link_map *self = dynsym_self();
    if (!next_dlsym) {
        next_dlvsym = dynsym_address(dynsym_definer(self->l_next, "dlvsym"), "dlvsym");
        next_dlsym = dynsym_address(dynsym_definer(self->l_next, "dlsym"), "dlsym");
    }
    bool is_own_call = (uintptr_t)caller >= OWN_CODE_START && (uintptr_t)caller < OWN_CODE_END;
    if (is_own_call || !name || !dynsym_find(self, name))
        return false;
    redirect_libc();
    return redirect_was_refused() && redirect_is_safe(name);
}

static void *ours_for_libcs(const char *name, void *found) {
    const struct link_map *self = dynsym_self();
    bool is_libcs = found && found == dynsym_address(dynsym_definer(self->l_next, name), name);
    return is_libcs ? dynsym_address(self, name) : found;
}

_export_ void *dlsym(void *handle, const char *name) {
    /* The default search comes to us before libc, whatever the name. */
    if (before_look_up(handle == RTLD_DEFAULT ? NULL : name, __builtin_return_address(0)))
        return ours_for_libcs(name, ((__typeof__(dlsym) *)next_dlsym)(handle, name));
    return ((__typeof__(dlsym) *)next_dlsym)(handle, name);
}

/* Our symbols have no version, so here even the default search passes them by. */
_export_ void *dlvsym(void *handle, const char *name, const char *version) {
    if (before_look_up(name, __builtin_return_address(0)))
        return ours_for_libcs(name, ((__typeof__(dlvsym) *)next_dlvsym)(handle, name, version));
    return ((__typeof__(dlvsym) *)next_dlvsym)(handle, name, version);
}
