/* The thread dump: where every thread is now. Our threads. */
#pragma once

#include "base/error.h"
#include "lib/profile/profile.h"

int capture_threads(bool merge_threads, struct error *error, struct profile **out);
