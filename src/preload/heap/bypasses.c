#include "preload/heap/bypasses.h"

#include "base/dynsym.h"
#include "preload/heap/bindings.h"
#include "preload/heap/front.h"

/* Each function is given as X(name of ours, symbol). After the size or the block, they take up to
 * two more words: a size, an alignment, flags, or std::nothrow. We pass two on, whatever they are.
 */
// clang-format off
#define ALLOCATING(X)                                                                              \
    X(new_one, "_Znwm")                                                                            \
    X(new_one_nothrow, "_ZnwmRKSt9nothrow_t")                                                      \
    X(new_one_aligned, "_ZnwmSt11align_val_t")                                                     \
    X(new_one_aligned_nothrow, "_ZnwmSt11align_val_tRKSt9nothrow_t")                               \
    X(new_array, "_Znam")                                                                          \
    X(new_array_nothrow, "_ZnamRKSt9nothrow_t")                                                    \
    X(new_array_aligned, "_ZnamSt11align_val_t")                                                   \
    X(new_array_aligned_nothrow, "_ZnamSt11align_val_tRKSt9nothrow_t")                             \
    X(mallocx, "mallocx")

#define FREEING(X)                                                                                 \
    X(delete_one, "_ZdlPv")                                                                        \
    X(delete_one_sized, "_ZdlPvm")                                                                 \
    X(delete_one_nothrow, "_ZdlPvRKSt9nothrow_t")                                                  \
    X(delete_one_aligned, "_ZdlPvSt11align_val_t")                                                 \
    X(delete_one_sized_aligned, "_ZdlPvmSt11align_val_t")                                          \
    X(delete_one_aligned_nothrow, "_ZdlPvSt11align_val_tRKSt9nothrow_t")                           \
    X(delete_array, "_ZdaPv")                                                                      \
    X(delete_array_sized, "_ZdaPvm")                                                               \
    X(delete_array_nothrow, "_ZdaPvRKSt9nothrow_t")                                                \
    X(delete_array_aligned, "_ZdaPvSt11align_val_t")                                               \
    X(delete_array_sized_aligned, "_ZdaPvmSt11align_val_t")                                        \
    X(delete_array_aligned_nothrow, "_ZdaPvSt11align_val_tRKSt9nothrow_t")                         \
    X(free_sized, "free_sized")                                                                    \
    X(free_aligned_sized, "free_aligned_sized")                                                    \
    X(dallocx, "dallocx")                                                                          \
    X(sdallocx, "sdallocx")                                                                        \
    X(mi_free, "mi_free")                                                                          \
    X(tc_free, "tc_free")                                                                          \
    X(tc_free_sized, "tc_free_sized")

#define ALLOCATE_PARAMETERS (size_t size, size_t second, size_t third)
#define RESIZE_PARAMETERS (void *block, size_t size, size_t third)
#define FREE_PARAMETERS (void *block, size_t second, size_t third)

#define ALLOCATE_MEMBER(name, symbol) void *(*name) ALLOCATE_PARAMETERS;
#define FREE_MEMBER(name, symbol) void (*name) FREE_PARAMETERS;

/* The allocator's own functions, and those that we call: the same, or their shields. */
static struct {
    ALLOCATING(ALLOCATE_MEMBER)
    FREEING(FREE_MEMBER)
    void *(*rallocx) RESIZE_PARAMETERS;
    void *(*reallocarray) RESIZE_PARAMETERS;
} bare, next;

#define DEFINE_ALLOCATE(name, symbol)                                                              \
    FRONT_ALLOCATE(name, ALLOCATE_PARAMETERS, (size, second, third), size)                         \
    FRONT_SHIELD(void *, name, ALLOCATE_PARAMETERS, (size, second, third))
#define DEFINE_RESIZE(name, bytes)                                                                 \
    FRONT_RESIZE(name, RESIZE_PARAMETERS, (block, size, third), bytes)                             \
    FRONT_SHIELD(void *, name, RESIZE_PARAMETERS, (block, size, third))
#define DEFINE_FREE(name, symbol) FRONT_FREE(name, FREE_PARAMETERS, (block, second, third))

ALLOCATING(DEFINE_ALLOCATE)
FREEING(DEFINE_FREE)
DEFINE_RESIZE(rallocx, size)
DEFINE_RESIZE(reallocarray, front_array_size(size, third))
// clang-format on

void bypasses_start(const struct link_map *provider, bool may_nest) {
#define LOOK_UP(name, symbol) next.name = bare.name = dynsym_address(provider, symbol);
#define LOOK_UP_AND_SHIELD(name, symbol)                                                           \
    LOOK_UP(name, symbol)                                                                          \
    if (may_nest)                                                                                  \
        next.name = shielded_##name;
    FREEING(LOOK_UP)
    ALLOCATING(LOOK_UP_AND_SHIELD)
    LOOK_UP_AND_SHIELD(rallocx, "rallocx")
    LOOK_UP_AND_SHIELD(reallocarray, "reallocarray")

#define BINDING(name, symbol) {symbol, bare.name, front_##name},
    const struct binding freeing[] = {FREEING(BINDING) BINDING(rallocx, "rallocx")
                                          BINDING(reallocarray, "reallocarray")};
    const struct binding allocating[] = {ALLOCATING(BINDING)};
    /* A sample whose end we cannot see would look like a leak. */
    if (bindings_change(provider, freeing, ELEMENTSOF(freeing)))
        bindings_change(provider, allocating, ELEMENTSOF(allocating));
}
