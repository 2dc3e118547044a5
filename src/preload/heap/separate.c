#include "preload/heap/separate.h"

#include <stdlib.h>

#include "base/dynsym.h"
#include "base/pages.h"
#include "preload/heap/bindings.h"
#include "preload/heap/builtin_api.h"
#include "preload/heap/builtin_start.h"
#include "preload/heap/control.h"
#include "preload/heap/fork.h"
#include "preload/heap/front.h"
#include "preload/heap/large.h"
#include "preload/heap/system.h"

/* All that our libraries use. */
#define FUNCTIONS(X)                                                                               \
    X(malloc) X(calloc) X(realloc) X(free) X(memalign) X(aligned_alloc) X(posix_memalign)

#define NUMBER(name) FUNCTION_##name,
enum {
    FUNCTIONS(NUMBER) FUNCTION_COUNT
};
#undef NUMBER

#define ROOM_TO_START (8 * MIB)
#define PAGE ((uintptr_t)4096)

static struct allocator theirs;
static void *_Atomic unfreed; /* blocks of theirs; each starts with the address of the next */
static bool is_prepared, is_in_use;
static THREAD_LOCAL bool is_ours, is_known_to_forks;

static bool is_safe_to_share(const struct link_map *provider) {
    return dynsym_find(provider, SIGN_OF_GLIBC) || dynsym_find(provider, "mallctl") ||
           dynsym_find(provider, "tc_malloc") || dynsym_find(provider, "mi_malloc");
}

void separate_heap_prepare(void) {
    is_prepared = !is_safe_to_share(allocator_choice.provider) && builtin_prepare_for_our_threads();
}

void separate_heap_enter(void) {
    is_ours = is_in_use;
}

/* jemalloc would fail for good if it had no room to start. */
static bool has_room_to_start(void) {
    void *room = pages_map_unlisted(ROOM_TO_START);
    return room && sys_call(SYS_munmap, room, ROOM_TO_START) == 0;
}

/* Not before the first block, which most processes never need. */
static bool get_ready(void) {
    if (is_ours && !is_known_to_forks) {
        is_known_to_forks = true;
        heap_fork_note_own_thread();
    }
    return builtin_direct_limit != 0 || (has_room_to_start() && builtin_start());
}

/* The alignment is 0 or a power of two. */
static void *allocate(size_t size, size_t alignment, bool zeroed) {
    void *block = NULL;
    if (size >= LARGE_SIZE)
        block = large_allocate(size, alignment, zeroed);
    else if (get_ready())
        block = zeroed ? jemalloc_calloc(1, size) : jemalloc_memalign(MAX(alignment, 16), size);
    if (!block)
        errno = ENOMEM;
    return block;
}

static bool is_separate(const void *block) {
    return large_find(block) || system_has_given((uintptr_t)block);
}

static void release(void *block) {
    struct large_block *large = large_find(block);
    if (large)
        large_free(large);
    else if (get_ready())
        jemalloc_free(block);
}

/* For our threads, the loader frees a few blocks of theirs, such as lists that it outgrows. */
static void put_off(void **block) {
    void *first = unfreed;
    do
        *block = first;
    while (!atomic_compare_exchange_weak(&unfreed, &first, block));
}

static __attribute__((noinline)) void catch_up(void) {
    for (void **block = atomic_exchange(&unfreed, NULL), **next; block; block = next) {
        next = *block;
        theirs.free(block);
    }
}

/* Each of the program's calls goes on by a tail call, since a sanitizer notes who made it. */

static void separate_free(void *block) {
    if (is_separate(block)) {
        release(block);
    } else if (!is_ours) {
        if (unlikely(unfreed))
            catch_up();
        theirs.free(block);
    } else if (block) {
        put_off(block);
    }
}

/* The size of a block of theirs is not known. To copy more than it has does no harm. */
static size_t size_to_copy(void *block, size_t size) {
    const struct large_block *large = large_find(block);
    if (is_separate(block))
        return MIN(size, large ? large->size : jemalloc_malloc_usable_size(block));
    uintptr_t start = (uintptr_t)block, end = roundup(start + 1, PAGE);
    while (end - start < size && memory_is_readable(end))
        end += PAGE;
    return MIN(size, end - start);
}

static __attribute__((noinline)) void *resize(void *block, size_t size) {
    struct large_block *large = large_find(block);
    void *moved = large && size >= LARGE_SIZE ? large_resize(large, size) : NULL;
    if (moved || !get_ready())
        return moved;
    if (size < LARGE_SIZE && system_has_given((uintptr_t)block))
        return jemalloc_realloc(block, size);
    moved = allocate(size, 0, false);
    if (moved && block) {
        /* By bytes, since a sanitizer's memcpy would object. */
        for (size_t i = 0, count = size_to_copy(block, size); i < count; i++)
            ((char *)moved)[i] = ((volatile char *)block)[i];
        separate_free(block);
    }
    return moved;
}

static void *separate_realloc(void *block, size_t size) {
    return is_ours || is_separate(block) ? resize(block, size) : theirs.realloc(block, size);
}

static void *separate_malloc(size_t size) {
    return is_ours ? allocate(size, 0, false) : theirs.malloc(size);
}

static void *separate_calloc(size_t count, size_t size) {
    return is_ours ? allocate(front_array_size(count, size), 0, true) : theirs.calloc(count, size);
}

static void *separate_memalign(size_t alignment, size_t size) {
    return is_ours ? allocate(size, alignment, false) : theirs.memalign(alignment, size);
}

static void *separate_aligned_alloc(size_t alignment, size_t size) {
    return is_ours ? allocate(size, alignment, false) : theirs.aligned_alloc(alignment, size);
}

static int separate_posix_memalign(void **block, size_t alignment, size_t size) {
    if (!is_ours)
        return theirs.posix_memalign(block, alignment, size);
    *block = allocate(size, alignment, false);
    return *block ? 0 : ENOMEM;
}

#define STAND_IN_TABLE(name)                                                                       \
    theirs.name = allocator.name;                                                                  \
    __atomic_store_n(&allocator.name, separate_##name, __ATOMIC_RELEASE);

static bool stand_in_table(void) {
    FUNCTIONS(STAND_IN_TABLE)
    return true;
}

static const struct link_map *definer_of(const char *name) {
    return dynsym_definer(dynsym_program(), name);
}

static bool is_indirect(const char *name) {
    return ELF64_ST_TYPE(dynsym_find(definer_of(name), name)->st_info) == STT_GNU_IFUNC;
}

/* A change reads every object's relocations, so the provider's functions share one. */
static bool change_each(const struct link_map *provider, const struct binding *all) {
    struct binding providers[FUNCTION_COUNT];
    size_t provided = 0;
    for (size_t i = 0; i < FUNCTION_COUNT; i++) {
        const struct link_map *definer = definer_of(all[i].name);
        if (definer == provider)
            providers[provided++] = all[i];
        else if (definer != dynsym_self() && !bindings_change(definer, &all[i], 1))
            return false;
    }
    return bindings_change(provider, providers, provided);
}

/* Calls of a function that the provider lacks come to us, or go to a third object that has it. */
static bool stand_in_bindings(const struct link_map *provider) {
#define IS_INDIRECT(name) is_indirect(#name) ||
    if (FUNCTIONS(IS_INDIRECT) false)
        return false;
#undef IS_INDIRECT
#define LOOK_UP(name)                                                                              \
    if (definer_of(#name) == dynsym_self()) {                                                      \
        STAND_IN_TABLE(name)                                                                       \
    } else {                                                                                       \
        theirs.name = dynsym_address(definer_of(#name), #name);                                    \
    }
    FUNCTIONS(LOOK_UP)
#undef LOOK_UP
#define BINDING(name) {#name, theirs.name, separate_##name},
    const struct binding bindings[] = {FUNCTIONS(BINDING)};
#undef BINDING
    /* The loader has the same addresses as we do, which may be of the program's stubs. */
    const struct binding loaders[] = {{"malloc", malloc, separate_malloc},
                                      {"calloc", calloc, separate_calloc},
                                      {"realloc", realloc, separate_realloc},
                                      {"free", free, separate_free}};
    return bindings_change_loaders(loaders, ELEMENTSOF(loaders)) && change_each(provider, bindings);
}

void separate_heap_start(void) {
    if (!is_prepared)
        return;
    const struct link_map *provider = allocator_choice.provider;
    is_in_use = allocator_choice.passes_through_us ? stand_in_table() : stand_in_bindings(provider);
}

void separate_heap_release(void) {
    if (is_known_to_forks && builtin_direct_limit != 0)
        jemalloc_mallctl("arena." ALL_ARENAS ".purge", NULL, NULL, NULL, 0);
}
