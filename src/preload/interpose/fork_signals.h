/* Keeps the program's signal handlers from running while we hold locks for a fork. One that ran
 * could not allocate, and one that jumped away would leave the locks held. Safe anywhere. */
#pragma once

#include <stdint.h>

/* Returns the signals that it blocked, for the function below. */
uint64_t fork_signals_hold(void);
void fork_signals_release(uint64_t held);
