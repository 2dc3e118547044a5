/* An indented call tree as text, heaviest first. */
#include <math.h>

#include "base/array.h"
#include "lib/format/flatten.h"
#include "lib/format/table.h"
#include "lib/format/writer.h"

/* Callees that are lighter than this share of the whole are folded into one line. */
#define SHOWN_SHARE 0.005
#define INDENT 2

/* A line of the tree: the stacks that agree in their `depth` outermost frames. */
struct branch {
    const char *name;    /* NULL for the line of the folded callees */
    size_t first, count; /* its stacks, as a part of `order`; or how many callees are folded */
    size_t depth;
    double self, total;
    double weight; /* the total, with losses counted as gains */
    uint32_t frame;
};

struct tree {
    struct table table;
    size_t *order;
    struct branch *waiting; /* the next line is the last of these */
    size_t waiting_count, waiting_capacity;
    size_t depth; /* for compare_frames() */
};

static void tree_done(struct tree *tree) {
    free(tree->order);
    free(tree->waiting);
}

/* The sample's frame below tree->depth others, or PROFILE_NONE if it ends there. */
static uint32_t next_frame(const struct tree *tree, size_t sample) {
    const struct profile *flat = tree->table.flat;
    size_t count = flat->samples[sample].frame_count;
    return count > tree->depth ? sample_frames(flat, sample)[count - 1 - tree->depth]
                               : PROFILE_NONE;
}

static int compare_frames(const void *a, const void *b, void *tree) {
    uint32_t left = next_frame(tree, *(const size_t *)a),
             right = next_frame(tree, *(const size_t *)b);
    return (left > right) - (left < right);
}

static int compare_lightest_first(const void *a, const void *b) {
    const struct branch *left = a, *right = b;
    if (!left->name || !right->name)
        return left->name ? 1 : -1;
    if (left->weight != right->weight)
        return left->weight < right->weight ? -1 : 1;
    return strcmp(right->name, left->name) ?: (left->frame < right->frame ? 1 : -1);
}

static int push(struct tree *tree, const struct branch *branch) {
    if (ARRAY_RESERVE(tree->waiting, tree->waiting_capacity, tree->waiting_count + 1) < 0)
        return -ENOMEM;
    tree->waiting[tree->waiting_count++] = *branch;
    return 0;
}

/* The callee whose stacks start at `first` in the order, and end before `end` at the latest. */
static struct branch gather_callee(const struct tree *tree, size_t first, size_t end) {
    const struct profile *flat = tree->table.flat;
    uint32_t frame = next_frame(tree, tree->order[first]);
    struct branch callee = {flat_name(flat, frame, 0), first, 0, tree->depth + 1, .frame = frame};
    for (size_t i = first; i < end && next_frame(tree, tree->order[i]) == frame; i++) {
        double value = (double)*sample_values(flat, tree->order[i]);
        if (flat->samples[tree->order[i]].frame_count == callee.depth)
            callee.self += value;
        callee.total += value;
        callee.weight += fabs(value);
        callee.count++;
    }
    return callee;
}

static int push_callees(struct tree *tree, const struct branch *caller) {
    size_t end = caller->first + caller->count, bottom = tree->waiting_count;
    struct branch folded = {.depth = caller->depth + 1};
    tree->depth = caller->depth;
    qsort_r(tree->order + caller->first, caller->count, sizeof *tree->order, compare_frames, tree);
    int r = 0;
    for (size_t i = caller->first;
         r == 0 && i < end && next_frame(tree, tree->order[i]) != PROFILE_NONE;) {
        struct branch callee = gather_callee(tree, i, end);
        i += callee.count;
        if (callee.weight > 0 && callee.weight >= SHOWN_SHARE * tree->table.whole) {
            r = push(tree, &callee);
        } else if (callee.weight > 0) {
            folded.count++;
            folded.self += callee.self;
            folded.total += callee.total;
        }
    }
    if (r == 0 && folded.count > 0)
        r = push(tree, &folded);
    if (tree->waiting_count > bottom)
        qsort(tree->waiting + bottom, tree->waiting_count - bottom, sizeof *tree->waiting,
              compare_lightest_first);
    return r;
}

static void write_line(const struct table *table, const struct branch *branch, struct buffer *out) {
    table_write_amounts(table, branch->self, branch->total, out);
    buffer_printf(out, "%*s", (int)(INDENT * (branch->depth - 1)), "");
    if (branch->name)
        table_write_function(table, branch->frame, out);
    else
        buffer_printf(out, "(%zu more)", branch->count);
    buffer_putc(out, '\n');
}

int tree_write(const struct profile *profile, struct error *error, struct buffer *out) {
    _cleanup_(profile_freep) struct profile *flat = NULL;
    int r = profile_flatten(profile, (struct flatten_options){.python = PYTHON_BY_LINE}, &flat);
    if (r < 0)
        return r;
    _cleanup_(tree_done) struct tree tree = {table_of(profile, flat),
                                             calloc(flat->sample_count + 1, sizeof *tree.order)};
    if (!tree.order)
        return -ENOMEM;
    for (size_t i = 0; i < flat->sample_count; i++)
        tree.order[i] = i;

    r = table_write_header(&tree.table, error, out)
            ?: push_callees(&tree, &(struct branch){.count = flat->sample_count});
    while (r == 0 && tree.waiting_count > 0) {
        struct branch branch = tree.waiting[--tree.waiting_count];
        write_line(&tree.table, &branch, out);
        r = output_status(out, error);
        if (r == 0 && branch.name)
            r = push_callees(&tree, &branch);
    }
    return r ?: table_write_notes(&tree.table, error, out);
}
