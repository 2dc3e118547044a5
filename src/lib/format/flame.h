/* Where the boxes of a flame graph go. Our threads. */
#pragma once

#include "lib/profile/profile.h"

/* Measured in weight. A stack whose value is negative is as wide as its opposite. */
struct flame_box {
    const char *name;
    size_t depth;
    double start, width;
    double value;     /* the sum of the values, with their signs */
    const char *file; /* as flat_file() gives it; NULL for the root */
};

struct flame {
    struct flame_box *boxes; /* the first is the root, "all" */
    size_t box_count, box_capacity;
    size_t depth; /* the greatest */
    double least_width;
    bool is_difference;
    bool is_incomplete; /* some boxes were too narrow */
};

/* Takes a profile from profile_flatten(), whose names the boxes borrow. Callees are in the order
 * of their names. Boxes too narrow to see are left out. */
int flame_init(struct flame *flame, const struct profile *flat);
void flame_done(struct flame *flame);
