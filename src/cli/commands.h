/* The commands. Each reports its own failures, and returns the exit status. */
#pragma once

#include "cli/options.h"

int command_convert(const struct options *options);
int command_diff(const struct options *options);
int command_history(const struct options *options);
int command_list(const struct options *options);
int command_postmortem(const struct options *options);
int command_run(const struct options *options);
int command_top(const struct options *options);
