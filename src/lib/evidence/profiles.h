/* The profiles in a dead process's evidence. They have mappings, and no native names yet. Both
 * functions give -ENODATA, with a sentence, if it has no such profile. */
#pragma once

#include "lib/evidence/evidence.h"
#include "lib/profile/profile.h"

int evidence_history_profile(const struct evidence *evidence, enum history_part part,
                             struct error *error, struct profile **out);
int evidence_heap_profile(const struct evidence *evidence, struct error *error,
                          struct profile **out);
