/* Making a profile smaller without changing its totals. Our threads. */
#pragma once

#include "lib/profile/profile.h"

/* A profile's stacks as a tree of calls, with the weight of each branch. */
struct call_tree {
    const struct profile *profile;
    struct call {
        uint32_t caller, location;
        double weight;
    } * calls;
    size_t count, capacity;
    uint32_t *leaves; /* the innermost call of each sample, or PROFILE_NONE */
    double *weights;  /* of the calls, heaviest first */
};

int call_tree_init(struct call_tree *tree, const struct profile *profile);
void call_tree_done(struct call_tree *tree);

/* A copy of the profile with no more than its `kept` heaviest calls, which are fewer than all. A
 * stack that goes on beyond those ends in FRAME_PRUNED there, and loses its labels. No sample keeps
 * its times. */
int call_tree_prune(const struct call_tree *tree, size_t kept, struct profile **out);
