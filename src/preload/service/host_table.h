/* The preload's side of abi/host.h. */
#pragma once

#include "abi/host.h"

/* The table to give the core. Any thread, outside handlers. */
const struct host *host_table(void);
