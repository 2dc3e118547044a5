/* Names for generated code, from the /tmp/perf-PID.map that its runtime writes. Our threads. */
#pragma once

#include "lib/symbol/site.h"

/* The sites have addresses in memory. A missing map is no error; a refused one gets a comment. */
int perf_map_name_sites(pid_t pid, struct sites *sites);
