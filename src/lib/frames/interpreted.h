/* What interpreted and folded frames stand for. The table may come from a file, so nothing in it is
 * trusted. Our threads. */
#pragma once

#include "abi/interpreter.h"
#include "lib/frames/objects.h"
#include "lib/profile/profile.h"

/* The location of an interpreted frame, as lib/profile/view.h describes it. */
uint32_t interpreted_locate(const struct objects *objects, uint64_t frame, struct profile *profile);

/* Copies a stack, with a folded frame at its root unfolded. out has room for MIXED_FRAMES_MAX + 1
 * frames, and ends in a cut if that is too little. Returns how many it has. */
size_t interpreted_unfold(const struct objects *objects, const uint64_t *frames, size_t count,
                          uint64_t *out);

/* Adds the remark of an interpreter that could not be read. */
void interpreted_describe(const struct objects *objects, struct profile *profile);
