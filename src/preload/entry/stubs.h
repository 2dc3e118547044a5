/* What stubs.S and entry.c share. finish_link.py leads each exported function through a stub. */
#pragma once

#define STUB_COUNT 192
#define STUB_SIZE 64

/* Values of entry_mode. */
#define MODE_UNDECIDED 0
#define MODE_WORKING 1
#define MODE_ASIDE 2

#ifndef __ASSEMBLER__
#include <stddef.h>
#include <stdint.h>

#pragma GCC visibility push(hidden)

extern const char entry_stubs[STUB_COUNT][STUB_SIZE];
extern const uint32_t entry_symbol_count; /* of our dynamic symbols */
extern const uint32_t entry_glibc_minor;  /* of the oldest glibc that has all our imports */
extern _Atomic uint8_t entry_mode;

/* Where each stub leads while we stand aside. NULL until that function is found. */
extern void *_Atomic entry_targets[STUB_COUNT];

/* Where a call of this stub goes on, when neither of the above says. */
const void *entry_resolve(unsigned stub);

#pragma GCC visibility pop

/* The stub at this address, or STUB_COUNT. */
static inline size_t stub_at(uintptr_t address) {
    size_t stub = (address - (uintptr_t)entry_stubs) / STUB_SIZE;
    return stub < STUB_COUNT ? stub : STUB_COUNT;
}
#endif
