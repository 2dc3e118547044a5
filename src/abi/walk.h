/* A stack walk in progress, which the preload starts and the core may finish. Safe anywhere. */
#pragma once

#include "abi/frame.h"

// clang-format off
#if defined(__x86_64__)
enum { DWARF_FP = 6, DWARF_SP = 7, DWARF_PC = 16, DWARF_REGISTER_COUNT = 17 };
enum { HAS_LINK_REGISTER = 0, RED_ZONE = 128 };
#elif defined(__aarch64__)
enum { DWARF_FP = 29, DWARF_SP = 31, DWARF_PC = 32, DWARF_REGISTER_COUNT = 33 };
enum { HAS_LINK_REGISTER = 1, RED_ZONE = 0 };
#endif
// clang-format on

/* A saved return address, without the pointer-authentication code that aarch64 may add. */
static inline uintptr_t return_address(uintptr_t saved) {
    return HAS_LINK_REGISTER ? saved & ADDRESS_MASK : saved;
}

/* The registers that simple unwind rules use. */
struct registers {
    uintptr_t pc, sp, fp;
    uintptr_t link; /* the return address of a leaf, where a register holds it */
};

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
    bool after_call;  /* pc is a return address */
    bool after_entry; /* the last frame was interrupted at its first instruction */
    bool guessed;     /* pc may be of code that is not running, and so free to be unloaded */
    /* The frames whose return addresses are in an object and had no cached rule are among these. */
    uint16_t first_new, end_of_new;
    uint32_t generated_work; /* see preload/unwind/generated.h */

    /* Addresses known to be readable. Others are asked of the kernel, page by page. */
    uintptr_t low, high;
    /* If set, a copy of low to high, and nothing else of the stack is read. */
    const uint8_t *copy;

    /* Leaf first (see abi/frame.h). Return addresses are moved back by 1, into the call. */
    uint64_t *frames;
    uintptr_t *stack_pointers; /* if set, gets the sp of each frame */
    size_t count, capacity;
};

/* An interpreter's frames that are not yet placed among the native ones. Only the preload knows
 * what the words mean. */
struct runs {
    const uint64_t *words;
    size_t count;
};

/* What libunwind needs to go on from where the fast walk stopped. */
struct snapshot {
    uint64_t registers[DWARF_REGISTER_COUNT];
    uint64_t known;       /* a bit for each register */
    uint64_t stack_start; /* the address of stack[0] */
    uint32_t stack_size;
    uint16_t first_frame; /* the frame that the registers belong to */
    bool after_call;
    _Alignas(8) uint8_t stack[];
};

/* Makes libunwind start at the walk's last frame, of which only pc, sp and perhaps fp are known. */
static inline void snapshot_start_at_last_frame(struct snapshot *snapshot,
                                                const struct walk *walk) {
    snapshot->registers[DWARF_PC] = walk->registers.pc;
    snapshot->registers[DWARF_SP] = walk->registers.sp;
    snapshot->registers[DWARF_FP] = walk->registers.fp;
    snapshot->known = UINT64_C(1) << DWARF_PC | UINT64_C(1) << DWARF_SP;
    if (!walk->fp_unknown)
        snapshot->known |= UINT64_C(1) << DWARF_FP;
    snapshot->first_frame = walk->count - 1;
    snapshot->after_call = walk->after_call;
}
