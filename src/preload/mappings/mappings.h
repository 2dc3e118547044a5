/* Which stack mapped each range of anonymous memory.
 *
 * The functions that note a call run after it has succeeded, anywhere: in a signal handler, inside
 * an allocator, before our constructor. They take no lock, allocate nothing and keep errno.
 * `caller` is the call's return address, and `ticket` is from mappings_ticket() before the call. */
#pragma once

#include "abi/mappings.h"

uint64_t mappings_ticket(void);

void mappings_note_map(void *pages, size_t size, int flags, uint64_t ticket, void *caller);
void mappings_note_unmap(void *pages, size_t size, uint64_t ticket, void *caller);
void mappings_note_break(void *old_break, void *new_break, uint64_t ticket, void *caller);

struct remapping {
    void *old_pages, *pages;
    size_t old_size, size;
    int flags;
};

void mappings_note_remap(const struct remapping *call, uint64_t ticket, void *caller);

/* In the constructor. Until then calls are noted in case they are wanted, by their caller alone. */
void mappings_end_start_up(void);

void mappings_after_fork(void);

/* For the core: see abi/host.h. */
size_t mappings_copy(uintptr_t *after, struct seen_mapping out[MAPPINGS_BATCH]);
void mappings_forget(struct address_range range, uint64_t ticket);
void mappings_get_status(struct mappings_status *status);
void mappings_visit_own(range_fn *visit, void *context);
