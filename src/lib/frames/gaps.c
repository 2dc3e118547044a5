#include "lib/frames/gaps.h"

void gaps_add_lost(struct builder *builder, int64_t count, int64_t amount, const char *why) {
    builder_add_stack(builder, &(uint64_t){MARKER_FRAME(MARKER_LOST)}, 1,
                      (int64_t[]){count, amount});
    profile_comment(builder->profile, "Warning: %lld samples are shown as " FRAME_LOST ": %s",
                    (long long)count, why);
}

void gaps_describe(struct profile *profile, int64_t cut, int64_t unavailable, int64_t all) {
    if (cut > 0)
        profile_comment(profile,
                        "%s: %lld of %lld samples have a stack that was too deep or could not be "
                        "followed; they are under " FRAME_CUT,
                        cut > (all - 1) / 100 ? "Warning" : "Cut stacks", (long long)cut,
                        (long long)all);
    if (unavailable > 0)
        profile_comment(profile,
                        "Warning: the stacks of blocked threads are unavailable: " WHY_UNAVAILABLE);
}
