/* The profiler's own pages, listed so that they can be told from the program's.
 * Safe anywhere; errno is kept. */
#pragma once

#include "base/macro.h"

/* Zeroed pages that cost nothing until they are touched, or NULL. */
void *pages_map(size_t size);
void pages_unmap(void *pages, size_t size);

/* For a caller that keeps a list of its own. */
void *pages_map_unlisted(size_t size);

/* *cursor starts at 0. False at the end. */
bool pages_next(size_t *cursor, uintptr_t *start, size_t *size);
