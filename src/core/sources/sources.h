/* The source of each kind of capture. */
#pragma once

#include "core/collect/source.h"

#define DECLARE_SOURCE(id, name) extern const struct source name##_source;
CAPTURE_KINDS(DECLARE_SOURCE)
#undef DECLARE_SOURCE

/* Starts the collector with them. Once in each process. */
void sources_init(void);
