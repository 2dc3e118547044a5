#include "preload/heap/control.h"

#include <inttypes.h>

#include "base/lock.h"
#include "preload/heap/allocator.h"
#include "preload/heap/countdown.h"
#include "preload/heap/fork.h"
#include "preload/heap/live.h"
#include "preload/heap/peak.h"
#include "preload/heap/profiler.h"
#include "preload/heap/pymalloc.h"
#include "preload/heap/system.h"
#include "preload/heap/totals.h"

static struct lock lock;
static struct {
    bool wanted; /* while paused, whether sampling is to go on afterwards */
    bool paused, from_start;
    int64_t active_since, paused_at, paused_total;
} state;

static int set_sampling(bool on) {
    countdown_set_sampling(on);
    return allocator_choice.jemalloc.takes_samples ? profiler_set_active(on) : 0;
}

/* Asks jemalloc, since a program with one of its own may switch it too. */
static bool is_active(void) {
    if (state.paused)
        return state.wanted;
    const struct jemalloc *jemalloc = &allocator_choice.jemalloc;
    bool is_shared = jemalloc->takes_samples && !jemalloc->is_builtin;
    return is_shared ? profiler_is_active() : countdown_is_sampling();
}

void heap_start(bool active) {
    /* Once more, as jemalloc's options may have set another interval. */
    countdown_init(allocator_choice.sample_bytes);
    countdown_set_sampling(active);
    state.from_start = active;
    state.active_since = clock_ns(CLOCK_REALTIME);
}

void heap_hand_over_if_full(void) {
    struct jemalloc *jemalloc = &allocator_choice.jemalloc;
    if (!jemalloc->can_sample || jemalloc->takes_samples ||
        !(totals_are_nearly_full() || live_is_crowded()))
        return;
    /* If a thread is forking, a later sample does this. */
    _cleanup_(heap_fork_admit) bool has_excluded = heap_fork_try_exclude();
    if (!has_excluded)
        return;
    heap_fork_note_profiler();
    jemalloc->takes_samples = true;
    /* Without the lock, so another thread may switch sampling meanwhile. */
    bool on;
    do {
        on = countdown_is_sampling();
        profiler_set_active(on);
    } while (on != countdown_is_sampling());
}

void heap_after_fork(bool keep) {
    lock = (struct lock){0};
    countdown_after_fork();
    live_after_fork();
    pymalloc_after_fork();
    heap_set_paused(false);
    bool cannot_dump = !profiler_survived_fork();
    if ((!keep || cannot_dump) && !allocator_choice.unavailable &&
        !allocator_choice.program_profiles)
        set_sampling(false);
    if (cannot_dump)
        allocator_choice.unavailable = "the process was forked by a signal handler in the middle "
                                       "of a heap dump; ask its parent, or start it anew";
}

static int64_t paused_so_far(void) {
    return state.paused_total + (state.paused && state.wanted ? now_ns() - state.paused_at : 0);
}

void heap_get_status(struct heap_status *status) {
    *status = (struct heap_status){.allocator = allocator_choice.name,
                                   .unavailable = allocator_choice.unavailable};
    if (status->unavailable)
        return;
    HOLD(&lock);
    status->active = is_active();
    status->suspended = state.paused && state.wanted;
    status->totals_overflowed = totals_overflowed();
    status->from_start = state.from_start;
    status->active_since_ns = state.active_since;
    status->paused_ns = paused_so_far();
    status->sample_bytes = allocator_choice.sample_bytes;
    const struct jemalloc *jemalloc = &allocator_choice.jemalloc;
    status->keeps_live_stacks = jemalloc->can_sample && jemalloc->is_builtin;
    status->guesses_sizes = jemalloc->can_sample && !jemalloc->is_builtin;
    status->dump_has_totals = jemalloc->keeps_totals;
    status->python_obstacle = pymalloc_obstacle();
    status->dropped_samples = live_dropped();
}

int heap_set_active(bool active) {
    if (allocator_choice.unavailable)
        return -ENOTSUP;
    HOLD(&lock);
    if (active == is_active())
        return 0;
    int r = set_sampling(active && !state.paused);
    if (r == 0 && !active && allocator_choice.jemalloc.takes_samples)
        r = profiler_reset();
    if (r < 0)
        return r;
    if (!active) {
        live_forget_all();
        totals_reset();
        peak_reset();
    }
    peak_note_gap();
    state.wanted = active;
    state.from_start = false;
    state.active_since = clock_ns(CLOCK_REALTIME);
    state.paused_total = 0;
    state.paused_at = now_ns();
    return 0;
}

void heap_set_paused(bool paused) {
    if (allocator_choice.unavailable || allocator_choice.program_profiles)
        return;
    HOLD(&lock);
    if (paused == state.paused)
        return;
    /* In this order, a fork at any moment leaves a child that can undo the pause. */
    if (paused) {
        state.wanted = is_active();
        state.paused_at = now_ns();
        state.paused = true;
        set_sampling(false);
    } else {
        peak_note_gap();
        set_sampling(state.wanted);
        state.paused_total = paused_so_far();
        state.paused = false;
    }
}

void heap_confine(void) {
    heap_set_paused(true);
    countdown_set_sampling(false);
    if (allocator_choice.program_profiles && !allocator_choice.unavailable)
        profiler_remove_hook();
    system_confine();
}

int heap_dump(struct buffer *out) {
    if (allocator_choice.unavailable)
        return -ENOTSUP;
    int r = 0;
    if (allocator_choice.jemalloc.takes_samples)
        r = profiler_dump(out);
    else
        buffer_printf(out, "heap_v2/%" PRIu64 "\n", allocator_choice.sample_bytes);
    return r < 0 ? r : live_dump(out);
}

bool heap_dump_is_brief(size_t live_bytes) {
    return !allocator_choice.jemalloc.takes_samples || profiler_dump_is_brief(live_bytes);
}
