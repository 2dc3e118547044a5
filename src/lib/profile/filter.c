#include "lib/profile/filter.h"

#include <inttypes.h>
#include <stdio.h>

#include "lib/profile/copy.h"

void filter_done(struct filter *filter) {
    strip_rules_free(TAKE_PTR(filter->rules));
}

int filter_add_pattern(struct filter *filter, enum strip_kind kind, const char *pattern,
                       struct error *error) {
    filter->has_focus |= kind == STRIP_FOCUS;
    return strip_rules_add(&filter->rules, kind, pattern, error);
}

int filter_add_label(struct filter *filter, const char *label, struct error *error) {
    if (label[0] == ':' || !strchr(label, ':'))
        return error_set(error, -EINVAL,
                         "label takes KEY:VALUE, such as thread:worker, not \"%.64s\"", label);
    if (filter->label_count == FILTER_LABELS_MAX)
        return error_set(error, -EINVAL, "There are more than %d labels.", FILTER_LABELS_MAX);
    filter->labels[filter->label_count++] = label;
    return 0;
}

static bool has_label(const struct profile *profile, size_t sample, const char *wanted) {
    for (size_t i = 0; i < profile->samples[sample].label_count; i++) {
        const struct label *label = &sample_labels(profile, sample)[i];
        const char *rest = startswith(wanted, profile_text(profile, label->key));
        if (!rest || *rest != ':')
            continue;
        char number[24];
        if (label->text == 0)
            snprintf(number, sizeof number, "%" PRId64, label->number);
        if (streq(rest + 1, label->text != 0 ? profile_text(profile, label->text) : number))
            return true;
    }
    return false;
}

static bool passes_labels(const struct filter *filter, const struct profile *profile,
                          size_t sample) {
    uint64_t matched = 0;
    for (size_t i = 0; i < filter->label_count; i++)
        matched |= (uint64_t)has_label(profile, sample, filter->labels[i]) << i;
    for (size_t i = 0; i < filter->label_count; i++) {
        size_t key_size = strcspn(filter->labels[i], ":") + 1;
        bool passes = matched >> i & 1;
        for (size_t j = 0; !passes && j < filter->label_count; j++)
            passes =
                (matched >> j & 1) && strncmp(filter->labels[i], filter->labels[j], key_size) == 0;
        if (!passes)
            return false;
    }
    return true;
}

static bool passes_patterns(const struct filter *filter, const struct verdicts *verdicts,
                            size_t sample) {
    const struct profile *profile = verdicts->profile;
    const uint32_t *frames = sample_frames(profile, sample);
    unsigned verdict = filter->has_focus ? 0 : STRIP_BIT(STRIP_FOCUS);
    for (size_t i = 0; i < profile->samples[sample].frame_count; i++)
        for (size_t line = 0; line < inline_count(profile, frames[i]); line++)
            verdict |= verdict_of(verdicts, frames[i], line);
    return (verdict & STRIP_BIT(STRIP_FOCUS)) && !(verdict & STRIP_BIT(STRIP_IGNORE));
}

/* Adds a sample of the source to the target, with these values. Returns its position there. */
static uint32_t copy_with_values(struct copier *copier, size_t sample, const int64_t *values) {
    size_t frame_count = copy_frames(copier, sample), label_count = copy_labels(copier, sample);
    return profile_add_sample(copier->target, copier->frames, frame_count, copier->labels,
                              label_count, values);
}

static void say_what_is_left(struct profile *kept, const struct profile *whole) {
    double weight = profile_weight(whole);
    if (weight > 0 && kept->sample_count == 0)
        profile_comment(kept, "Warning: no stack passes the filters (focus, ignore, label)");
    else if (weight > 0)
        profile_comment(kept, COMMENT_FILTERED ": to %.1f%% of the whole",
                        100 * profile_weight(kept) / weight);
}

int profile_filter(struct profile **profile, const struct filter *filter, struct error *error) {
    if (!filter->rules && filter->label_count == 0)
        return 0;
    const struct profile *source = *profile;
    _cleanup_(profile_freep) struct profile *target = profile_new();
    _cleanup_(copier_done) struct copier copier = {0};
    _cleanup_(verdicts_done) struct verdicts verdicts = {0};
    if (!target || copier_init(&copier, target, source, 0) < 0)
        return -ENOMEM;
    int r = verdicts_init(&verdicts, source, filter->rules, error);
    if (r < 0)
        return r;

    copy_header(&copier);
    copy_mappings(&copier);
    for (size_t i = 0; i < source->sample_count; i++)
        if (passes_labels(filter, source, i) && passes_patterns(filter, &verdicts, i))
            copy_moments(&copier, i, copy_with_values(&copier, i, sample_values(source, i)));
    if (profile_status(target) == 0)
        say_what_is_left(target, source);
    return copier_replace(&copier, &target, profile);
}

int profile_keep_default_type(struct profile **profile) {
    const struct profile *source = *profile;
    if (source->type_count < 2)
        return 0;
    _cleanup_(profile_freep) struct profile *target = profile_new();
    _cleanup_(copier_done) struct copier copier = {0};
    if (!target || copier_init(&copier, target, source, 0) < 0)
        return -ENOMEM;

    size_t type = profile_default_type(source);
    copy_header(&copier);
    copy_mappings(&copier);
    if (profile_status(target) < 0)
        return -ENOMEM;
    target->types[0] = target->types[type];
    target->type_count = 1;
    for (size_t i = 0; i < source->sample_count; i++) {
        const int64_t *value = &sample_values(source, i)[type];
        if (*value == 0)
            continue;
        uint32_t added = copy_with_values(&copier, i, value);
        FOREACH_MOMENT(moment, source, i) {
            profile_add_moment(target, added, moment->time_ns, moment->weight);
        }
    }
    return copier_replace(&copier, &target, profile);
}
