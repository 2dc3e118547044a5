/* The fast stack walk. Safe in a signal handler and inside malloc: no lock, no allocation, and no
 * read of memory that is not known to be there, whatever the unwind data says. */
#pragma once

#include "preload/unwind/arch.h"
#include "preload/unwind/cfi.h"

#define STACK_FRAMES_MAX 512

enum walk_end {
    WALK_COMPLETE, /* reached the thread's entry point */
    WALK_CUT,      /* too deep, or broken */
    WALK_COMPLEX,  /* the last frame needs libunwind */
    WALK_NEEDS_FP, /* the last frame needs the frame pointer, which is not known */
};

struct walk {
    /* Of the frame to visit next. After WALK_COMPLEX or WALK_NEEDS_FP, of the last frame. */
    struct registers registers;
    bool fp_unknown;
    bool after_call; /* pc is a return address */
    bool guessed;    /* pc may be of code that is not running, and so free to be unloaded */

    /* Addresses known to be readable. Others are asked of the kernel, page by page. */
    uintptr_t low, high;
    /* If set, a copy of low to high, and nothing else of the stack is read. */
    const uint8_t *copy;

    /* Leaf first, as tagged frames (preload/unwind/modules.h); return addresses are moved back
     * by 1. */
    uint64_t *frames;
    size_t count, capacity;
};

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

/* Appends frames. */
enum walk_end walk_stack(struct walk *walk);

/* Learns where makecontext() stacks end. Once, outside handlers. */
void walk_prepare(void);
