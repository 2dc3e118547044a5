#include "preload/heap/separate.h"

#include "base/dynsym.h"
#include "preload/heap/bindings.h"
#include "preload/heap/builtin_api.h"
#include "preload/heap/builtin_start.h"
#include "preload/heap/control.h"
#include "preload/heap/fork.h"
#include "preload/heap/system.h"

/* All that our libraries use. The loader has pointers to the first four. */
#define FUNCTIONS(X)                                                                               \
    X(malloc) X(calloc) X(realloc) X(free) X(memalign) X(aligned_alloc) X(posix_memalign)
#define LOADERS_FUNCTIONS 4

static struct allocator theirs;
static bool (*has_threads)(void);
static bool is_prepared, is_in_use;
static THREAD_LOCAL bool is_ours, is_known_to_forks;

static bool is_safe_to_share(const struct link_map *provider) {
    return dynsym_find(provider, "gnu_get_libc_version") || dynsym_find(provider, "mallctl") ||
           dynsym_find(provider, "tc_malloc") || dynsym_find(provider, "mi_malloc");
}

void separate_heap_prepare(void) {
    is_prepared = !is_safe_to_share(allocator_choice.provider) && builtin_prepare_for_our_threads();
}

void separate_heap_enter(void) {
    is_ours = is_in_use;
}

/* Not before the first block, which most processes never need. */
static bool get_ready(void) {
    if (!is_known_to_forks) {
        is_known_to_forks = true;
        heap_fork_note_own_thread();
    }
    if (builtin_start())
        return true;
    errno = ENOMEM;
    return false;
}

/* Each call of theirs is a tail call, since a sanitizer notes who made it. */

static void *separate_malloc(size_t size) {
    if (!is_ours)
        return theirs.malloc(size);
    return get_ready() ? jemalloc_malloc(size) : NULL;
}

static void *separate_calloc(size_t count, size_t size) {
    if (!is_ours)
        return theirs.calloc(count, size);
    return get_ready() ? jemalloc_calloc(count, size) : NULL;
}

static void *separate_memalign(size_t alignment, size_t size) {
    if (!is_ours)
        return theirs.memalign(alignment, size);
    return get_ready() ? jemalloc_memalign(alignment, size) : NULL;
}

static void *separate_aligned_alloc(size_t alignment, size_t size) {
    return is_ours ? separate_memalign(alignment, size) : theirs.aligned_alloc(alignment, size);
}

static int separate_posix_memalign(void **block, size_t alignment, size_t size) {
    if (!is_ours)
        return theirs.posix_memalign(block, alignment, size);
    return get_ready() ? jemalloc_posix_memalign(block, alignment, size) : ENOMEM;
}

/* Only their allocator knows the size of a block of theirs. None of our code resizes one. */
static void *separate_realloc(void *block, size_t size) {
    if (block ? !system_has_given((uintptr_t)block) : !is_ours)
        return theirs.realloc(block, size);
    return !is_ours || get_ready() ? jemalloc_realloc(block, size) : NULL;
}

/* For our threads, the loader frees a few blocks of theirs, such as lists that it outgrows. Those
 * stay allocated, unless the program's own threads show that its allocator can bear another. */
static void separate_free(void *block) {
    if (!system_has_given((uintptr_t)block)) {
        if (!is_ours || (block && has_threads()))
            theirs.free(block);
    } else if (!is_ours || get_ready()) {
        jemalloc_free(block);
    }
}

static bool stand_in_table(void) {
    theirs = allocator;
#define REPLACE(name) __atomic_store_n(&allocator.name, separate_##name, __ATOMIC_RELEASE);
    FUNCTIONS(REPLACE)
#undef REPLACE
    return true;
}

static bool stand_in_bindings(const struct link_map *provider) {
#define LOOK_UP(name) theirs.name = dynsym_address(provider, #name);
    FUNCTIONS(LOOK_UP)
#undef LOOK_UP
#define BINDING(name) {#name, theirs.name, separate_##name},
    const struct binding bindings[] = {FUNCTIONS(BINDING)};
#undef BINDING
    return bindings_change_loaders(bindings, LOADERS_FUNCTIONS) &&
           bindings_change(provider, bindings, ELEMENTSOF(bindings));
}

void separate_heap_start(bool (*program_has_threads)(void)) {
    if (!is_prepared)
        return;
    has_threads = program_has_threads;
    is_in_use = allocator_choice.passes_through_us ? stand_in_table()
                                                   : stand_in_bindings(allocator_choice.provider);
}

void separate_heap_release(void) {
    if (is_known_to_forks && builtin_start())
        jemalloc_mallctl("arena." ALL_ARENAS ".purge", NULL, NULL, NULL, 0);
}
