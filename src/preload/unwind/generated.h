/* The unwind data that a JIT compiler registers for the code that it generates. No lock, and no
 * allocation. */
#pragma once

#include "preload/unwind/cfi.h"

/* On the program's threads. `records` is a whole .eh_frame, or one function's entry. The note is
 * handed back when they are removed; NULL if there was no room for them. */
void generated_add(const void *records, void *note, bool is_to_be_read);
void *generated_remove(const void *records);

void generated_after_fork(void);

/* Safe in a signal handler. RULE_NONE if nothing that is registered covers the address, or if the
 * walk has done too much work here already. That count starts at 0. */
union rule generated_find_rule(uintptr_t address, struct cfi_span *span, uint32_t *work);
