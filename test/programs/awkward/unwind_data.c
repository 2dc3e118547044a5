/* Assembly whose unwind data is missing or lies. */
#include "awkward.h"

#include <stdint.h>

#ifdef __x86_64__

/* Defines NAME(callee, junk), which calls `callee` with `junk` as its frame pointer. */
#define LIAR(name, start, rules, end)                                                              \
    void name(void (*callee)(void), uintptr_t junk);                                               \
    __asm__(".pushsection .text\n.type " #name ", @function\n" #name ":\n" start "\n"              \
            "push %rbp\nmov %rsi, %rbp\n" rules "\n"                                               \
            "mov $300000, %ecx\n1: dec %ecx\njnz 1b\n"                                             \
            "call *%rdi\npop %rbp\nret\n" end "\n.size " #name ", . - " #name "\n.popsection")
#define WRONG(name, rules) LIAR(name, ".cfi_startproc", rules, ".cfi_endproc")

LIAR(no_data, "", "", "");
WRONG(forgets_the_push, "");
WRONG(frame_is_far_away, ".cfi_def_cfa_offset 0x7ffffff0");
WRONG(frame_never_moves, ".cfi_def_cfa_offset 0");
WRONG(trusts_the_frame_pointer, ".cfi_def_cfa %rbp, 16");
WRONG(returns_to_itself, ".cfi_same_value %rip");
/* The frame's address is an expression: what rbp points to. */
WRONG(follows_a_pointer, ".cfi_escape 0x0f, 3, 0x76, 0, 0x06");
WRONG(claims_to_be_a_signal, ".cfi_signal_frame\n.cfi_def_cfa %rbp, 0");

static void lie(void) {
    static void (*const liars[])(void (*)(void), uintptr_t) = {
        no_data,           forgets_the_push,  frame_is_far_away,     trusts_the_frame_pointer,
        frame_never_moves, returns_to_itself, claims_to_be_a_signal, follows_a_pointer,
    };
    uintptr_t loop[2] = {(uintptr_t)loop, (uintptr_t)lie + 1};
    const uintptr_t junk[] = {
        0,
        1,
        4096,
        UINTPTR_MAX - 7,
        (uintptr_t)1 << 62,
        (uintptr_t)loop,
        (uintptr_t)loop + (1 << 20),
    };
    FOR_SECONDS(1.5) {
        for (size_t i = 0; i < COUNT(liars); i++)
            for (size_t j = 0; j < COUNT(junk); j++)
                liars[i](work, junk[j]);
    }
}

#else

static void lie(void) {
    puts("no assembly for this processor");
}

#endif

AWKWARD_MAIN({"lie", lie})
