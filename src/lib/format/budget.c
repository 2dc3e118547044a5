#include "lib/format/budget.h"

#include <endian.h>

#include "lib/profile/prune.h"

/* Each try aims this much below the limit, so that few are needed. */
#define AIM 0.9

/* The share of the profile that fits; 1 or more if all does. */
static int measure(const struct profile *profile, struct budget budget, struct error *error,
                   double *share) {
    *share =
        budget.samples > 0 ? (double)budget.samples / (double)MAX(profile->sample_count, 1) : 1;
    if (*share < 1 || budget.bytes == 0)
        return 0;
    _cleanup_(buffer_done) struct buffer packed = {0};
    int r = pprof_write(profile, error, &packed);
    if (r < 0)
        return r;
    /* gzip ends in the size of what it holds. */
    uint32_t size;
    memcpy(&size, packed.data + packed.size - sizeof size, sizeof size);
    *share = (double)budget.bytes / le32toh(size);
    return 0;
}

int profile_fit_budget(struct profile **profile, struct budget budget, struct error *error) {
    double share;
    int r = measure(*profile, budget, error, &share);
    if (r < 0 || share >= 1)
        return r;
    _cleanup_(call_tree_done) struct call_tree tree = {0};
    _cleanup_(profile_freep) struct profile *pruned = NULL;
    r = call_tree_init(&tree, *profile);
    for (size_t kept = tree.count + 1; r == 0 && share < 1;) {
        if (kept == 0)
            return error_set(error, -EINVAL,
                             "max_bytes is too small: the profile's header takes %.0f bytes.",
                             (double)budget.bytes / share);
        kept = MIN((size_t)((double)kept * share * AIM), kept - 1);
        r = call_tree_prune(&tree, kept, &pruned);
        if (r == 0)
            profile_comment(pruned, "Pruned: light calls are added up under " FRAME_PRUNED
                                    ", to fit max_samples and max_bytes");
        r = r ?: profile_status(pruned) ?: measure(pruned, budget, error, &share);
    }
    if (r < 0)
        return r;
    profile_free(*profile);
    *profile = TAKE_PTR(pruned);
    return 0;
}
