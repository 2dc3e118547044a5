#include "lib/profile/prune.h"

#include <errno.h>
#include <math.h>

#include "base/array.h"
#include "lib/profile/copy.h"

void call_tree_done(struct call_tree *tree) {
    free(tree->calls);
    free(tree->leaves);
    free(tree->weights);
}

/* Moves *call on to its callee at that location, which it adds if need be. */
static int descend(struct call_tree *tree, struct hash_index *index, uint32_t location,
                   uint32_t *call) {
    uint64_t hash = hash_mix(hash_mix(0, *call), location);
    size_t cursor = 0;
    for (uint32_t i; (i = hash_index_next(index, hash, &cursor)) != HASH_NONE;)
        if (tree->calls[i].caller == *call && tree->calls[i].location == location) {
            *call = i;
            return 0;
        }
    if (ARRAY_RESERVE(tree->calls, tree->capacity, tree->count + 1) < 0 ||
        hash_index_add(index, hash, tree->count) < 0)
        return -ENOMEM;
    tree->calls[tree->count] = (struct call){*call, location};
    *call = tree->count++;
    return 0;
}

static int compare_heaviest_first(const void *a, const void *b) {
    double left = *(const double *)a, right = *(const double *)b;
    return (left < right) - (left > right);
}

int call_tree_init(struct call_tree *tree, const struct profile *profile) {
    _cleanup_(hash_index_done) struct hash_index index = {0};
    *tree = (struct call_tree){profile,
                               .leaves = calloc(profile->sample_count + 1, sizeof *tree->leaves)};
    if (!tree->leaves)
        return -ENOMEM;
    size_t type = profile_default_type(profile);
    for (size_t i = 0; i < profile->sample_count; i++) {
        /* Among equal weights, the earlier sample wins, so that some of them can stay. */
        double weight = fabs((double)sample_values(profile, i)[type]) + 1 / (double)(i + 2);
        uint32_t call = PROFILE_NONE;
        for (size_t j = profile->samples[i].frame_count; j-- > 0;) {
            if (descend(tree, &index, sample_frames(profile, i)[j], &call) < 0)
                return -ENOMEM;
            tree->calls[call].weight += weight;
        }
        tree->leaves[i] = call;
    }
    tree->weights = calloc(tree->count + 1, sizeof *tree->weights);
    if (!tree->weights)
        return -ENOMEM;
    for (size_t i = 0; i < tree->count; i++)
        tree->weights[i] = tree->calls[i].weight;
    qsort(tree->weights, tree->count, sizeof *tree->weights, compare_heaviest_first);
    return 0;
}

static void prune_sample(const struct call_tree *tree, size_t sample, double too_light,
                         struct copier *copier) {
    const struct profile *source = tree->profile;
    size_t count = source->samples[sample].frame_count, pruned = 0;
    for (uint32_t call = tree->leaves[sample];
         call != PROFILE_NONE && tree->calls[call].weight <= too_light;
         call = tree->calls[call].caller)
        pruned++;
    size_t kept = 0;
    if (pruned > 0)
        copier->frames[kept++] = profile_named_location(copier->target, FRAME_PRUNED);
    for (size_t i = pruned; i < count; i++)
        copier->frames[kept++] = copy_location(copier, sample_frames(source, sample)[i]);
    size_t label_count = pruned > 0 || count == 0 ? 0 : copy_labels(copier, sample);
    profile_add_sample(copier->target, copier->frames, kept, copier->labels, label_count,
                       sample_values(source, sample));
}

int call_tree_prune(const struct call_tree *tree, size_t kept, struct profile **out) {
    _cleanup_(profile_freep) struct profile *target = profile_new();
    _cleanup_(copier_done) struct copier copier = {0};
    if (!target || copier_init(&copier, target, tree->profile, 0) < 0)
        return -ENOMEM;
    copy_header(&copier);
    copy_mappings(&copier);
    for (size_t i = 0; i < tree->profile->sample_count; i++)
        prune_sample(tree, i, tree->weights[kept], &copier);
    return copier_replace(&copier, &target, out);
}
