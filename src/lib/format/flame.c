/* Sorted from the root, the stacks that share a box are neighbours. So one sweep finds every box,
 * with no tree in memory. */
#include "lib/format/flame.h"

#include <math.h>

#include "base/array.h"
#include "lib/format/flatten.h"

/* A browser slows down with more boxes than this, so the narrowest give way. */
#define WANTED_BOXES 20000
#define LEAST_SHARE 0.0001
#define ALWAYS_SHOWN_SHARE 0.005

/* Past this, which takes stacks thousands of frames deep, wide ones give way too. */
#define BOXES_MAX 400000

/* At depth 1 is the outermost frame. */
static uint32_t frame_at(const struct profile *flat, size_t sample, size_t depth) {
    return sample_frames(flat, sample)[flat->samples[sample].frame_count - depth];
}

static size_t shared_depth(const struct profile *flat, size_t a, size_t b) {
    const uint32_t *left = sample_frames(flat, a), *right = sample_frames(flat, b);
    size_t left_count = flat->samples[a].frame_count, right_count = flat->samples[b].frame_count;
    size_t depth = 0;
    while (depth < MIN(left_count, right_count) &&
           left[left_count - depth - 1] == right[right_count - depth - 1])
        depth++;
    return depth;
}

static int compare_stacks(const void *left, const void *right, void *context) {
    const struct profile *flat = context;
    size_t a = *(const size_t *)left, b = *(const size_t *)right;
    size_t depth = shared_depth(flat, a, b);
    bool a_ends = depth == flat->samples[a].frame_count;
    bool b_ends = depth == flat->samples[b].frame_count;
    if (a_ends || b_ends)
        return a_ends - b_ends;
    uint32_t in_a = frame_at(flat, a, depth + 1), in_b = frame_at(flat, b, depth + 1);
    return strcmp(flat_name(flat, in_a, 0), flat_name(flat, in_b, 0))
               ?: strcmp(flat_file(flat, in_a), flat_file(flat, in_b));
}

/* Doubles the least width, and drops the boxes that are now under it. */
static void coarsen(struct flame *flame) {
    size_t count = 0;
    flame->least_width *= 2;
    for (size_t i = 0; i < flame->box_count; i++)
        if (flame->boxes[i].width >= flame->least_width)
            flame->boxes[count++] = flame->boxes[i];
    flame->is_incomplete |= count < flame->box_count;
    flame->box_count = count;
}

static int add_box(struct flame *flame, const struct flame_box *box) {
    if (flame->box_count >= BOXES_MAX ||
        (flame->box_count >= WANTED_BOXES &&
         flame->least_width < ALWAYS_SHOWN_SHARE / 2 * flame->boxes[0].width))
        coarsen(flame);
    if (box->width < flame->least_width) {
        flame->is_incomplete = true;
        return 0;
    }
    if (ARRAY_RESERVE(flame->boxes, flame->box_capacity, flame->box_count + 1) < 0)
        return -ENOMEM;
    flame->boxes[flame->box_count++] = *box;
    return 0;
}

/* path holds, by depth, the boxes that have started and not yet ended. */
static int sweep(struct flame *flame, const struct profile *flat, const size_t *order,
                 struct flame_box *path) {
    double position = 0;
    size_t depth = 0;
    for (size_t i = 0; i < flat->sample_count; i++) {
        size_t sample = order[i];
        while (depth < flat->samples[sample].frame_count) {
            depth++;
            uint32_t frame = frame_at(flat, sample, depth);
            path[depth] = (struct flame_box){flat_name(flat, frame, 0), depth, position,
                                             .file = flat_file(flat, frame)};
        }
        path[depth].value += (double)*sample_values(flat, sample);
        position += fabs((double)*sample_values(flat, sample));

        size_t kept = i + 1 < flat->sample_count ? shared_depth(flat, sample, order[i + 1]) : 0;
        for (; depth > kept; depth--) {
            path[depth].width = position - path[depth].start;
            path[depth - 1].value += path[depth].value;
            if (add_box(flame, &path[depth]) < 0)
                return -ENOMEM;
        }
    }
    return 0;
}

int flame_init(struct flame *flame, const struct profile *flat) {
    *flame = (struct flame){0};
    _cleanup_(freep) size_t *order = calloc(flat->sample_count + 1, sizeof *order);
    if (!order)
        return -ENOMEM;

    struct flame_box root = {.name = "all"};
    size_t deepest = 0;
    for (size_t i = 0; i < flat->sample_count; i++) {
        double value = (double)*sample_values(flat, i);
        order[i] = i;
        root.value += value;
        root.width += fabs(value);
        flame->is_difference |= value < 0;
        deepest = MAX(deepest, flat->samples[i].frame_count);
    }
    _cleanup_(freep) struct flame_box *path = calloc(deepest + 1, sizeof *path);
    if (!path || add_box(flame, &root) < 0)
        return -ENOMEM;

    qsort_r(order, flat->sample_count, sizeof *order, compare_stacks, (void *)flat);
    flame->least_width = LEAST_SHARE * root.width;
    int r = sweep(flame, flat, order, path);
    for (size_t i = 0; i < flame->box_count; i++)
        flame->depth = MAX(flame->depth, flame->boxes[i].depth);
    return r;
}

void flame_done(struct flame *flame) {
    free(flame->boxes);
}
