#include "preload/mappings/mappings.h"

#include <dlfcn.h>
#include <sys/auxv.h>

#include "base/pages.h"
#include "preload/heap/allocator.h"
#include "preload/heap/hook.h"
#include "preload/heap/large_cache.h"
#include "preload/heap/large_table.h"
#include "preload/heap/system.h"
#include "preload/mappings/journal.h"
#include "preload/mappings/stacks.h"
#include "preload/runtime/process.h"
#include "preload/sampler/threads.h"
#include "preload/unwind/modules.h"

#define FRAMES_MAX 128

static atomic_bool has_started;

void mappings_end_start_up(void) {
    has_started = true;
}

uint64_t mappings_ticket(void) {
    return journal_ticket();
}

static uintptr_t round_up_to_page(uintptr_t address) {
    size_t page = getauxval(AT_PAGESZ);
    return (address + page - 1) & -page;
}

static struct address_range pages_of(void *start, size_t size) {
    return (struct address_range){round_up_to_page((uintptr_t)start),
                                  round_up_to_page((uintptr_t)start + size)};
}

/* The built-in allocator keeps lists of its own, and unmaps without passing through here. */
static bool is_our_code(void *caller) {
    return (uintptr_t)caller >= OWN_CODE_START && (uintptr_t)caller < OWN_CODE_END;
}

/* The heap profile's walk leaves this code out, and mappings_copy() has to find it. */
static bool is_in_profiled_jemalloc(void *caller) {
    const struct jemalloc *jemalloc = &allocator_choice.jemalloc;
    return !allocator_choice.unavailable && (uintptr_t)caller >= jemalloc->code_start &&
           (uintptr_t)caller < jemalloc->code_end;
}

static __attribute__((noinline)) uint16_t find_stack(void *caller) {
    KEEP_ERRNO;
    uint64_t frames[FRAMES_MAX];
    if (process.active && !is_in_profiled_jemalloc(caller))
        return stacks_intern(frames, hook_walk(frames, ELEMENTSOF(frames)));
    frames[0] = (uintptr_t)caller - 1;
    frames[1] = MARKER_FRAME(MARKER_CUT);
    return stacks_intern(frames, 2);
}

static void add(struct address_range range, uint64_t ticket, void *caller) {
    if (has_started && !process.active)
        journal_remove(range, ticket);
    else if (range.start < range.end)
        journal_add(range, working_for_us ? STACK_OURS : find_stack(caller));
}

void mappings_note_map(void *pages, size_t size, int flags, uint64_t ticket, void *caller) {
    if (is_our_code(caller))
        return;
    if (flags & MAP_ANONYMOUS)
        add(pages_of(pages, size), ticket, caller);
    else if (flags & MAP_FIXED)
        journal_remove(pages_of(pages, size), ticket);
}

void mappings_note_unmap(void *pages, size_t size, uint64_t ticket, void *caller) {
    if (ticket > 0 && !is_our_code(caller))
        journal_remove(pages_of(pages, size), ticket);
}

void mappings_note_break(void *old_break, void *new_break, uint64_t ticket, void *caller) {
    if (is_our_code(caller))
        return;
    uintptr_t old = (uintptr_t)old_break, now = (uintptr_t)new_break;
    if (now > old)
        add(pages_of(old_break, now - old), ticket, caller);
    else
        journal_remove(pages_of(new_break, old - now), ticket);
}

/* As with realloc(), whoever grows or moves a mapping then owns all of it. It may be a file's,
 * which the core finds out. */
void mappings_note_remap(const struct remapping *call, uint64_t ticket, void *caller) {
    struct address_range old = pages_of(call->old_pages, call->old_size);
    struct address_range now = pages_of(call->pages, call->size);
    if (now.start == old.start && now.end <= old.end) {
        journal_remove((struct address_range){now.end, old.end}, ticket);
        return;
    }
    if (!(call->flags & MREMAP_DONTUNMAP))
        journal_remove(old, ticket);
    add(now, ticket, caller);
}

void mappings_after_fork(void) {
    journal_after_fork();
}

/* Empty unless the program has a shared allocator, and the heap profile holds its blocks. */
static struct address_range profiled_allocator(void) {
    struct dl_find_object found;
    if (allocator_choice.unavailable || allocator_choice.jemalloc.is_builtin ||
        allocator_choice.is_glibc || _dl_find_object(allocator_choice.provider->l_ld, &found) != 0)
        return (struct address_range){0};
    return (struct address_range){(uintptr_t)found.dlfo_map_start, (uintptr_t)found.dlfo_map_end};
}

size_t mappings_copy(uintptr_t *after, struct seen_mapping out[MAPPINGS_BATCH]) {
    struct owned_range ranges[MAPPINGS_BATCH];
    struct address_range code = profiled_allocator();
    size_t count = journal_copy(after, MAPPINGS_BATCH, ranges);
    for (size_t i = 0; i < count; i++) {
        out[i] = (struct seen_mapping){ranges[i].range, ranges[i].ticket};
        out[i].frame_count = stacks_get(ranges[i].stack, &out[i].frames);
        uint64_t leaf = out[i].frames[0];
        if (frame_type(leaf) == FRAME_TYPE_NATIVE && frame_address(leaf) >= code.start &&
            frame_address(leaf) < code.end)
            out[i].frame_count = 0;
    }
    return count;
}

void mappings_forget(struct address_range range, uint64_t ticket) {
    journal_remove(range, ticket + 1);
}

void mappings_get_status(struct mappings_status *status) {
    const struct address_range *ranges;
    bool is_profiled = !allocator_choice.unavailable;
    *status = (struct mappings_status){
        .has_lost_track = journal_has_lost_track(),
        .has_short_stacks = stacks_were_shortened(),
        .malloc_is_unseen =
            is_profiled && (!allocator_choice.jemalloc.is_builtin || system_ranges(&ranges) == 0),
        .malloc_is_glibc = is_profiled && allocator_choice.is_glibc,
    };
}

static void visit_builtin_heap(range_fn *visit, void *context) {
    const struct address_range *ranges;
    for (size_t i = 0, count = system_ranges(&ranges); i < count; i++)
        visit(context, ranges[i]);
    size_t cursor = 0;
    for (const struct large_block *block; (block = large_table_next(&cursor));) {
        uintptr_t start = block->start;
        if (start != 0)
            visit(context, pages_of((void *)start, block->size));
    }
    struct address_range kept;
    for (cursor = 0; large_cache_next(&cursor, &kept);)
        visit(context, kept);
}

void mappings_visit_own(range_fn *visit, void *context) {
    uintptr_t start;
    for (size_t cursor = 0, size; pages_next(&cursor, &start, &size);)
        visit(context, pages_of((void *)start, size));

    size_t guard = getauxval(AT_PAGESZ);
    struct thread *threads;
    for (size_t i = 0, count = threads_all(&threads); i < count; i++) {
        char *area = (char *)threads[i].area;
        if (area)
            visit(context, pages_of(area - guard, guard + sizeof(struct thread_area)));
    }
    visit_builtin_heap(visit, context);
}
