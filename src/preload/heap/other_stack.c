#include "preload/heap/other_stack.h"

#ifdef __x86_64__
#define BODY                                                                                       \
    "push %rbp; .cfi_def_cfa_offset 16; .cfi_offset %rbp, -16\n"                                   \
    "mov %rsp, %rbp; .cfi_def_cfa_register %rbp\n"                                                 \
    "mov %rsi, %rsp; call *%rdi\n"                                                                 \
    "leave; .cfi_def_cfa %rsp, 8\n"
#else
#define BODY                                                                                       \
    "stp x29, x30, [sp, -16]!; .cfi_def_cfa_offset 16; .cfi_offset x29, -16; .cfi_offset x30, "    \
    "-8\n"                                                                                         \
    "mov x29, sp; .cfi_def_cfa_register x29\n"                                                     \
    "mov sp, x1; blr x0\n"                                                                         \
    "mov sp, x29; ldp x29, x30, [sp], 16; .cfi_def_cfa sp, 0\n"
#endif

__asm__(".pushsection .text; .balign 16\n"
        ".globl call_on_stack; .hidden call_on_stack; .type call_on_stack, %function\n"
        "call_on_stack: .cfi_startproc\n" BODY "ret; .cfi_endproc\n"
        ".size call_on_stack, . - call_on_stack; .popsection");
