/* The three views of stacks that have both Python frames and native ones. Our threads.
 *
 * A Python frame is a location of the mapping "[python]", with one line and no address. In place of
 * a build id, that mapping has the path of the interpreter's file. In a stack with Python frames,
 * the native frames of that file are plumbing. */
#pragma once

#include "lib/profile/copy.h"

#define PYTHON_MAPPING "[python]"

enum view {
    VIEW_MIXED, /* all but the plumbing */
    VIEW_PYTHON,
    VIEW_NATIVE,
};

bool location_is_python(const struct profile *profile, uint32_t location);

/* Every mapping but Python's. */
void copy_native_mappings(struct copier *copier);

/* What each location of a profile is. NULL in a profile with no Python. */
struct location_kinds {
    uint8_t *kinds;
};

int location_kinds_init(struct location_kinds *kinds, const struct profile *profile);
void location_kinds_done(struct location_kinds *kinds);

/* Whether the sample has any Python frame. */
bool sample_has_python(const struct location_kinds *kinds, const struct profile *profile,
                       size_t sample);

/* Whether the view shows this location of a stack that has Python frames. */
bool view_shows(enum view view, const struct location_kinds *kinds, uint32_t location);

/* Drops the frames that the view does not show, and may replace *profile. In the Python view, a
 * stack with no such frame keeps its weight under FRAME_NATIVE. */
int profile_reduce_to_view(struct profile **profile, enum view view);

/* The same for another profile, *out, which it leaves alone if the view would change nothing. */
int profile_view(const struct profile *source, enum view view, struct profile **out);
