/* A profile as one process's addresses, for the formats that hold nothing else. Our threads.
 *
 * Two things have no address of their own there, and get one that no process uses, so that no
 * reader finds a wrong name for it. A marker frame such as FRAME_CUT gets a page, which the maps
 * list under the marker's name. A mapping that overlaps another (in a merged profile, or after
 * dlclose) moves as a whole. */
#pragma once

#include "lib/format/format.h"

#define MADE_UP_START UINT64_C(0x1000000000000000)
#define MOVED_START UINT64_C(0x2000000000000000)

static inline bool is_made_up_address(uint64_t address) {
    return address >= MADE_UP_START && address < MOVED_START;
}

/* The same types and weights without labels, where every sample has a frame and every location an
 * address. -EINVAL if the profile has names in place of addresses, or negative values. Python's
 * frames have none, and are kept only for a format that also writes names. */
int address_space_place(const struct profile *profile, bool keeps_python, struct error *error,
                        struct profile **out);
