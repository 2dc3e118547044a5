/* The way to the table of ranges, for any number of threads and signal handlers.
 *
 * A change goes into a queue without a lock. Whoever finds the table free then applies what is
 * queued, so nobody depends on another thread's progress. Safe anywhere unless a function says
 * otherwise; errno is kept. */
#pragma once

#include "preload/mappings/ranges.h"

/* The ticket that the next change will get. 0 until there has been one. */
uint64_t journal_ticket(void);

/* After the pages were mapped. */
void journal_add(struct address_range range, uint16_t stack);

/* After the pages were unmapped, with a ticket from before that. Another thread may since have been
 * given the same addresses, and the ticket spares its mapping. */
void journal_remove(struct address_range range, uint64_t ticket);

/* As ranges_copy(), without the ranges that may be out of date. *after moves on, and becomes
 * UINTPTR_MAX at the end. Our threads. */
size_t journal_copy(uintptr_t *after, size_t capacity, struct owned_range *out);

bool journal_has_lost_track(void);

void journal_after_fork(void);
