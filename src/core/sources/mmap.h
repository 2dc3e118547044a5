/* The profile of anonymous memory that did not come from malloc, without names. Our threads. */
#pragma once

#include "base/error.h"
#include "lib/profile/profile.h"

int mmap_profile_now(struct error *error, struct profile **out);

/* The change since that profile was taken. */
int mmap_profile_growth(const struct profile *before, struct error *error, struct profile **out);
