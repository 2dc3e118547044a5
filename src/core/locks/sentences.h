/* What the labels of a thread dump say about locks, in words. The dump may be of several processes.
 * Our threads. */
#pragma once

#include "base/buffer.h"
#include "lib/profile/profile.h"

bool sentences_has_wait(const struct profile *profile, size_t sample);

/* Such as: thread 12 (left) waits for lock accounts, held by thread 13 (right) */
void sentences_append_wait(const struct profile *profile, size_t sample, struct buffer *out);

/* The number of the sample's deadlock in its process, or 0. */
unsigned long sentences_deadlock(const struct profile *profile, size_t sample);

/* Lists the samples that have one, each deadlock's together, and returns how many they are. */
size_t sentences_list_deadlocked(const struct profile *profile, size_t *samples);

/* Adds a comment for each deadlock, which begins with this. */
#define DEADLOCK_WARNING "Warning: deadlock: "
void sentences_warn_of_deadlocks(struct profile *profile);
