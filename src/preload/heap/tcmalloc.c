#include "preload/heap/tcmalloc.h"

#include "base/dynsym.h"
#include "preload/heap/bindings.h"
#include "preload/sampler/threads.h"

#ifdef __aarch64__
#define STEP "_ULaarch64_step"
#else
#define STEP "_ULx86_64_step"
#endif

static int (*their_step)(void *cursor);

/* 0 says that there is no further frame. */
static int step(void *cursor) {
    return working_for_us ? 0 : their_step(cursor);
}

void tcmalloc_spare_our_threads(const struct link_map *provider) {
    const struct link_map *libunwind =
        dynsym_find(provider, "tc_malloc") ? dynsym_definer(dynsym_program(), STEP) : NULL;
    their_step = dynsym_address(libunwind, STEP);
    if (their_step)
        bindings_change(libunwind, &(struct binding){STEP, their_step, step}, 1);
}
