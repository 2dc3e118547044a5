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

/* A loop that is just starting or ending has no run. Only the innermost can be. */
static bool has_idle_loop(const struct interpreter *interpreter, const struct walk *walk,
                          struct runs runs) {
    size_t loops = 0, run_count = 0;
    for (size_t i = 0; i < walk->count; i++)
        loops += is_loop(interpreter, walk->frames[i]);
    for (size_t i = 0; i < runs.count; i++)
        run_count += runs.words[i] == 0;
    return loops == run_count + 1;
}

static bool holds_anchor(const struct interpreter *interpreter, const struct walk *walk, size_t i,
                         uintptr_t anchor) {
    return i + 1 < walk->count && anchor < walk->stack_pointers[i + 1] &&
           is_within(interpreter->object, walk->frames[i]);
}

size_t weave(const struct interpreter *interpreter, const struct walk *walk, bool is_cut,
             struct runs runs, uint64_t *out) {
    size_t count = 0, at = 0, end = end_of_run(runs, 0);
    bool counts_loops = end < runs.count && runs.words[end] == 0;
    bool skips_loop = counts_loops && !is_cut && has_idle_loop(interpreter, walk, runs);
    for (size_t i = 0; i < walk->count; i++) {
        bool is_free_loop = is_loop(interpreter, walk->frames[i]);
        if (is_free_loop && skips_loop)
            is_free_loop = skips_loop = false;
        while (end < runs.count) {
            uintptr_t anchor = runs.words[end];
            if (anchor ? !holds_anchor(interpreter, walk, i, anchor) : !is_free_loop)
                break;
            while (at < end)
                out[count++] = runs.words[at++];
            end = end_of_run(runs, ++at);
            is_free_loop = false;
        }
        out[count++] = walk->frames[i];
    }
    for (; at < runs.count; at++)
        if (!is_end_of_run(runs.words[at]))
            out[count++] = runs.words[at];
    return count;
}
