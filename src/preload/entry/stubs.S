/* The first instructions of the exported functions. A stub only ever jumps, so the function behind
 * it sees the caller's registers, stack and return address.
 *
 * finish_link.py points the branch at entry_first_branch, and its like in each stub, at our
 * function. */
#include "preload/entry/stubs.h"

    .text
    .globl entry_stubs
    .hidden entry_stubs
    .type entry_stubs, %function
    .balign STUB_SIZE
entry_stubs:
    .cfi_startproc
    .set stub, 0
    .rept STUB_COUNT
#if defined(__x86_64__)
    endbr64
    cmpb $MODE_WORKING, entry_mode(%rip)
    .if stub == 0
entry_first_branch:
    .endif
    .byte 0x0f, 0x84, 0, 0, 0, 0 /* je */
    mov entry_targets + 8 * stub(%rip), %r11
    test %r11, %r11
    jz 1f
    jmp *%r11
1:  mov $stub, %r11d
    jmp entry_resolve_and_jump
#else
    hint 34 /* bti c */
    adrp x16, entry_mode
    ldrb w16, [x16, :lo12:entry_mode]
    cmp w16, MODE_WORKING
    .if stub == 0
entry_first_branch:
    .endif
    b.eq .
    adrp x16, entry_targets + 8 * stub
    ldr x16, [x16, :lo12:entry_targets + 8 * stub]
    cbz x16, 1f
    br x16
1:  mov w16, stub
    b entry_resolve_and_jump
#endif
    .balign STUB_SIZE
    .set stub, stub + 1
    .endr
    .cfi_endproc
    .size entry_stubs, . - entry_stubs

    .type entry_resolve_and_jump, %function
entry_resolve_and_jump:
    .cfi_startproc
#if defined(__x86_64__)
    .irp register, rax, rdi, rsi, rdx, rcx, r8, r9
    push %\register
    .cfi_adjust_cfa_offset 8
    .endr
    mov %r11d, %edi
    call entry_resolve
    mov %rax, %r11
    .irp register, r9, r8, rcx, rdx, rsi, rdi, rax
    pop %\register
    .cfi_adjust_cfa_offset -8
    .endr
    jmp *%r11
#else
    stp x8, x30, [sp, -80]!
    .cfi_adjust_cfa_offset 80
    .cfi_rel_offset x30, 8
    stp x0, x1, [sp, 16]
    stp x2, x3, [sp, 32]
    stp x4, x5, [sp, 48]
    stp x6, x7, [sp, 64]
    mov w0, w16
    bl entry_resolve
    mov x16, x0
    ldp x0, x1, [sp, 16]
    ldp x2, x3, [sp, 32]
    ldp x4, x5, [sp, 48]
    ldp x6, x7, [sp, 64]
    ldp x8, x30, [sp], 80
    .cfi_adjust_cfa_offset -80
    .cfi_restore x30
    br x16
#endif
    .cfi_endproc
    .size entry_resolve_and_jump, . - entry_resolve_and_jump

/* finish_link.py fills these in. */
    .section .rodata
    .globl entry_symbol_count, entry_glibc_minor
    .hidden entry_symbol_count, entry_glibc_minor
    .balign 4
entry_symbol_count:
    .long 0
entry_glibc_minor:
    .long 0

#if defined(__x86_64__) && defined(__CET__)
#include <cet.h>
#endif
    .section .note.GNU-stack, "", %progbits
