/* Refusing a recording that cannot work, before the program runs. */
#pragma once

#include "cli/options.h"

/* Looks at the options of `run` and at the environment. Returns an exit status, having reported a
 * refusal, and the mode of settings/modes.h that they ask for. */
int preflight_check(const struct options *options, int *mode);
