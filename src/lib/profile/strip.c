#include "lib/profile/strip.h"

#include "lib/profile/copy.h"

#define DROPPED (STRIP_BIT(STRIP_MAPPING) | STRIP_BIT(STRIP_FUNCTION))

struct stripper {
    struct copier copier;
    struct verdicts verdicts;
};

static void stripper_done(struct stripper *stripper) {
    copier_done(&stripper->copier);
    verdicts_done(&stripper->verdicts);
}

/* What the rules leave of a location from this line outward, or PROFILE_NONE. */
static uint32_t copy_remainder(struct stripper *stripper, uint32_t location, size_t first_line) {
    struct copier *copier = &stripper->copier;
    size_t total = inline_count(copier->source, location), kept = 0;
    for (size_t i = first_line; i < total; i++)
        kept += !(verdict_of(&stripper->verdicts, location, i) & DROPPED);
    if (kept == 0)
        return PROFILE_NONE;
    if (kept == total)
        return copy_location(copier, location);
    kept = 0;
    for (size_t i = first_line; i < total; i++)
        if (!(verdict_of(&stripper->verdicts, location, i) & DROPPED))
            copier->lines[kept++] = location_lines(copier->source, location)[i];
    return copy_location_with_lines(copier, location, kept);
}

static void strip_sample(struct stripper *stripper, size_t sample) {
    struct copier *copier = &stripper->copier;
    const uint32_t *frames = sample_frames(copier->source, sample);
    size_t count = copier->source->samples[sample].frame_count;

    /* The new leaf is the first frame that stays, counting again after each STRIP_BELOW match. */
    size_t leaf = count, leaf_line = 0;
    for (size_t i = 0; i < count; i++)
        for (size_t line = 0; line < inline_count(copier->source, frames[i]); line++) {
            unsigned verdict = verdict_of(&stripper->verdicts, frames[i], line);
            if (verdict & STRIP_BIT(STRIP_BELOW)) {
                leaf = count;
            } else if (leaf == count && !(verdict & (DROPPED | STRIP_BIT(STRIP_LEAF)))) {
                leaf = i;
                leaf_line = line;
            }
        }

    size_t kept = 0;
    for (size_t i = leaf; i < count; i++) {
        uint32_t location = copy_remainder(stripper, frames[i], i == leaf ? leaf_line : 0);
        if (location != PROFILE_NONE)
            copier->frames[kept++] = location;
    }
    if (kept == 0 && count > 0)
        copier->frames[kept++] = profile_named_location(copier->target, FRAME_STRIPPED);
    uint32_t added =
        profile_add_sample(copier->target, copier->frames, kept, copier->labels,
                           copy_labels(copier, sample), sample_values(copier->source, sample));
    copy_moments(copier, sample, added);
}

int profile_strip(struct profile **profile, const struct strip_rules *rules, struct error *error) {
    if (!rules)
        return 0;
    _cleanup_(profile_freep) struct profile *target = profile_new();
    _cleanup_(stripper_done) struct stripper stripper = {0};
    if (!target || copier_init(&stripper.copier, target, *profile, 0) < 0)
        return -ENOMEM;
    int r = verdicts_init(&stripper.verdicts, *profile, rules, error);
    if (r < 0)
        return r;

    copy_header(&stripper.copier);
    copy_mappings(&stripper.copier);
    for (size_t i = 0; i < (*profile)->sample_count; i++)
        strip_sample(&stripper, i);
    return copier_replace(&stripper.copier, &target, profile);
}

int profile_strip_operator_new(struct profile **profile, struct error *error) {
    _cleanup_(strip_rules_freep) struct strip_rules *rules = NULL;
    return strip_rules_add(&rules, STRIP_LEAF, "^operator new(\\[\\])?(\\(|$)", error)
               ?: profile_strip(profile, rules, error);
}
