/* What the stack walk has to know of the processor. Safe anywhere. */
#pragma once

#include <ucontext.h>

#include "abi/walk.h"

#if defined(__x86_64__)

static inline struct registers registers_from_context(const ucontext_t *context) {
    const greg_t *r = context->uc_mcontext.gregs;
    return (struct registers){.pc = r[REG_RIP], .sp = r[REG_RSP], .fp = r[REG_RBP]};
}

/* Every general register, by its DWARF number. */
static inline void registers_save_all(const ucontext_t *context, uint64_t *out) {
    static const uint8_t order[DWARF_REGISTER_COUNT] = {
        REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_R8,
        REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};
    for (size_t i = 0; i < DWARF_REGISTER_COUNT; i++)
        out[i] = context->uc_mcontext.gregs[order[i]];
}

__attribute__((always_inline)) static inline struct registers registers_here(void) {
    struct registers r = {0};
    __asm__ volatile("mov %%rbp, %2; mov %%rsp, %1; lea 0(%%rip), %0"
                     : "=a"(r.pc), "=c"(r.sp), "=d"(r.fp));
    return r;
}

/* Whether the code, of 16 bytes, is a stub that only jumps on: lld and mold write no unwind data
 * for their PLTs. */
static inline bool is_jump_stub(const uint8_t *code) {
    if (code[0] == 0xf3 && code[1] == 0x0f && code[2] == 0x1e) /* endbr64 */
        code += 4;
    if (code[0] == 0x41 && code[1] == 0xbb) /* mov $n, %r11d */
        code += 6;
    if (code[0] == 0xf2) /* bnd */
        code++;
    return code[0] == 0xff && code[1] == 0x25;
}

/* Where the call that ends at the address leads, if the call itself says so; or 0. */
#define DIRECT_CALL_SIZE 5
static inline uintptr_t direct_call_target(uintptr_t end) {
    int32_t distance;
    __builtin_memcpy(&distance, (const void *)(end - sizeof distance), sizeof distance);
    return *(const uint8_t *)(end - DIRECT_CALL_SIZE) == 0xe8 ? end + distance : 0;
}

#elif defined(__aarch64__)

#define DIRECT_CALL_SIZE 4
static inline uintptr_t direct_call_target(uintptr_t end) {
    uint32_t instruction = *(const uint32_t *)(end - DIRECT_CALL_SIZE);
    int32_t distance = (int32_t)(instruction << 6) >> 4;
    return instruction >> 26 == 0x25 ? end - DIRECT_CALL_SIZE + distance : 0; /* bl */
}

static inline struct registers registers_from_context(const ucontext_t *context) {
    const mcontext_t *m = &context->uc_mcontext;
    return (struct registers){.pc = m->pc, .sp = m->sp, .fp = m->regs[29], .link = m->regs[30]};
}

static inline void registers_save_all(const ucontext_t *context, uint64_t *out) {
    for (size_t i = 0; i < DWARF_SP; i++)
        out[i] = context->uc_mcontext.regs[i];
    out[DWARF_SP] = context->uc_mcontext.sp;
    out[DWARF_PC] = context->uc_mcontext.pc;
}

__attribute__((always_inline)) static inline struct registers registers_here(void) {
    struct registers r;
    __asm__ volatile("mov %2, x29; mov %3, x30; mov %1, sp; adr %0, ."
                     : "=&r"(r.pc), "=&r"(r.sp), "=&r"(r.fp), "=&r"(r.link));
    return r;
}

static inline bool is_jump_stub(const uint8_t *code) {
    for (size_t i = 0; i < 16; i += 4) {
        uint32_t instruction;
        memcpy(&instruction, code + i, sizeof instruction);
        if (instruction == 0xd61f0220) /* br x17 */
            return true;
    }
    return false;
}

#endif
