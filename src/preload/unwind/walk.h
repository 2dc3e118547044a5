/* The fast stack walk. Safe in a signal handler and inside malloc: no lock, no allocation, and no
 * read of memory that is not known to be there, whatever the unwind data says. */
#pragma once

#include "abi/walk.h"
#include "preload/unwind/arch.h"
#include "preload/unwind/cfi.h"

/* Starts at the registers, on a thread whose stack, if known, is from low to high. */
static inline void walk_init(struct walk *walk, struct registers registers, uintptr_t low,
                             uintptr_t high, uint64_t *frames, size_t capacity) {
    bool on_stack = registers.sp >= low && registers.sp < high;
    *walk = (struct walk){.registers = registers,
                          .low = on_stack ? registers.sp & -(uintptr_t)4096 : 0,
                          .high = on_stack ? high : 0,
                          .frames = frames,
                          .capacity = capacity};
}

/* Each step of a walk waits for memory that the program has pushed out of the caches. If the walk's
 * room still holds so many frames of an earlier stack, this asks at once for all that those needed,
 * as the new stack is likely to need much the same. */
void walk_prefetch(const struct walk *walk, size_t earlier_count);

/* Appends frames. Of a stack that does not fit, it keeps both ends, with FRAME_DEEP between. */
enum walk_end walk_stack(struct walk *walk);

/* The start of the function that holds the address, by its unwind data; or 0. */
uintptr_t walk_function_start(uintptr_t address);

/* Learns where makecontext() stacks end. Once, outside handlers. */
void walk_prepare(void);
