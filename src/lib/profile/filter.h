/* Keeping only some samples of a profile, or only one of its types. Our threads. */
#pragma once

#include "lib/profile/rules.h"

#define FILTER_LABELS_MAX 64

/* Zeroed, it keeps all. */
struct filter {
    struct strip_rules *rules; /* of STRIP_FOCUS and STRIP_IGNORE */
    bool has_focus;
    const char *labels[FILTER_LABELS_MAX]; /* KEY:VALUE */
    size_t label_count;
};

void filter_done(struct filter *filter);

/* Each gives -EINVAL, with a sentence, for a bad text. The filter keeps a label's pointer. */
int filter_add_pattern(struct filter *filter, enum strip_kind kind, const char *pattern,
                       struct error *error);
int filter_add_label(struct filter *filter, const char *label, struct error *error);

/* Keeps the samples that match any focus, no ignore, and for each key one of its values. A comment
 * says how much that is. May replace *profile. */
int profile_filter(struct profile **profile, const struct filter *filter, struct error *error);

/* Drops every type but the default one, and the samples that have none of it. Replaces *profile. */
int profile_keep_default_type(struct profile **profile);
