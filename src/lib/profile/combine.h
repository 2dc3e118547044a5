/* Merging and subtracting profiles. Our threads. */
#pragma once

#include "base/error.h"
#include "lib/profile/profile.h"

/* A label to put on every sample that is merged in: a text, or a number if text is NULL. */
struct merge_label {
    const char *key, *text;
    int64_t number;
};

/* Adds source to target. A target with no types takes source's types, period and mappings' order.
 * Comments are kept, each once; the time becomes the span of both. -EINVAL if the types differ. */
int profile_merge(struct profile *target, const struct profile *source,
                  const struct merge_label *labels, size_t label_count, struct error *error);

/* The same, with the labels "pid" and "process" that tell the processes of a tree apart. */
int profile_merge_process(struct profile *target, const struct profile *source, pid_t pid,
                          const char *name, struct error *error);

/* after minus before, without the samples that did not change. It has after's comments.
 * Code that both have lines up wherever it was loaded, other code by its functions' names; the pid
 * and tid labels are dropped. */
int profile_diff(const struct profile *before, const struct profile *after, struct error *error,
                 struct profile **out);
