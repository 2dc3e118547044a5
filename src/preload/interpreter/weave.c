#include "preload/interpreter/weave.h"

static bool is_within(struct address_range range, uint64_t frame) {
    return frame_address(frame) >= range.start && frame_address(frame) < range.end;
}

static bool is_loop(const struct interpreter *interpreter, uint64_t frame) {
    return is_within(interpreter->loop[0], frame) || is_within(interpreter->loop[1], frame);
}

bool walk_enters(const struct interpreter *interpreter, const struct walk *walk) {
    for (size_t i = 0; i < walk->count; i++)
        if (is_within(interpreter->object, walk->frames[i]))
            return true;
    return false;
}

/* The position of the word that ends the run. */
static size_t end_of_run(struct runs runs, size_t at) {
    while (at < runs.count && !is_end_of_run(runs.words[at]))
        at++;
    return at;
}

/* How many more runs without an anchor there are than calls of the loop, from these two on. */
static ptrdiff_t spare_runs(const struct interpreter *interpreter, const struct walk *walk,
                            size_t frame, struct runs runs, size_t word) {
    ptrdiff_t spare = 0;
    for (size_t i = frame; i < walk->count; i++)
        spare -= is_loop(interpreter, walk->frames[i]);
    for (size_t i = word; i < runs.count; i++)
        spare += runs.words[i] == 0;
    return spare;
}

static bool is_deep(uint64_t frame) {
    return frame == MARKER_FRAME(MARKER_DEEP);
}

static bool holds_anchor(const struct interpreter *interpreter, const struct walk *walk, size_t i,
                         uintptr_t anchor) {
    return i + 1 < walk->count && anchor < walk->stack_pointers[i + 1] &&
           (is_within(interpreter->object, walk->frames[i]) || is_deep(walk->frames[i]));
}

size_t weave(const struct interpreter *interpreter, const struct walk *walk, bool is_cut,
             struct runs runs, uint64_t *out) {
    size_t count = 0, at = 0, end = end_of_run(runs, 0);
    bool counts_loops = end < runs.count && runs.words[end] == 0;
    /* A loop that is just starting or ending has no run. Only the innermost can be. */
    bool skips_loop = counts_loops && !is_cut && spare_runs(interpreter, walk, 0, runs, 0) == -1;
    for (size_t i = 0; i < walk->count; i++) {
        ptrdiff_t free_loops = is_deep(walk->frames[i]) ? spare_runs(interpreter, walk, i, runs, at)
                                                        : is_loop(interpreter, walk->frames[i]);
        if (free_loops > 0 && skips_loop)
            free_loops = skips_loop = false;
        while (end < runs.count) {
            uintptr_t anchor = runs.words[end];
            if (anchor ? !holds_anchor(interpreter, walk, i, anchor) : free_loops <= 0)
                break;
            while (at < end)
                out[count++] = runs.words[at++];
            end = end_of_run(runs, ++at);
            free_loops--;
        }
        out[count++] = walk->frames[i];
    }
    for (; at < runs.count; at++)
        if (!is_end_of_run(runs.words[at]))
            out[count++] = runs.words[at];
    return count;
}
