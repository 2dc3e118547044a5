/* vfork(), tried again when our threads stand in its way. The child returns first and overwrites
 * the stack, so this cannot be a C function: across the call, everything stays in registers. */
#include "base/dynsym.h"
#include "preload/runtime/next.h"
#include "preload/runtime/process.h"
#include "preload/service/shortage.h"

/* For the assembly below. */
__attribute__((visibility("hidden"), used)) void *vfork_begin(void);
__attribute__((visibility("hidden"), used)) bool vfork_failed(int negative_errno);

static THREAD_LOCAL struct shortage shortage;

/* A sanitizer may have a vfork() of its own, which must not be passed by. */
static bool is_in_libc(void *function) {
    struct dl_find_object found;
    return _dl_find_object(function, &found) == 0 &&
           dynsym_find(found.dlfo_link_map, SIGN_OF_GLIBC);
}

/* Returns the function to jump to, or NULL to make the system call. */
void *vfork_begin(void) {
    shortage = (struct shortage){0};
    void *next = NEXT(vfork);
    return process.active && is_in_libc(next) ? NULL : next;
}

/* Returns whether to try again. */
bool vfork_failed(int negative_errno) {
    errno = -negative_errno;
    return errno == EAGAIN && shortage_make_room(&shortage);
}

// clang-format off
#ifdef __x86_64__
/* The child leaves by a jump, since a return would pop the shadow stack that it shares. */
__asm__(".text\n"
        ".globl vfork\n"
        ".type vfork, @function\n"
        "vfork:\n"
        "    .cfi_startproc\n"
        "    endbr64\n"
        "    push %rax; .cfi_adjust_cfa_offset 8\n"
        "    call vfork_begin\n"
        "    pop %rcx; .cfi_adjust_cfa_offset -8\n"
        "    test %rax, %rax\n"
        "    jz 1f\n"
        "    jmp *%rax\n"
        "1:  pop %rdi; .cfi_adjust_cfa_offset -8; .cfi_register %rip, %rdi\n"
        "    mov $58, %eax\n" /* SYS_vfork */
        "    syscall\n"
        "    test %eax, %eax\n"
        "    jnz 2f\n"
        "    notrack jmp *%rdi\n"
        "2:  push %rdi; .cfi_adjust_cfa_offset 8; .cfi_offset %rip, -8\n"
        "    jns 3f\n"
        "    mov %eax, %edi\n"
        "    push %rax; .cfi_adjust_cfa_offset 8\n"
        "    call vfork_failed\n"
        "    pop %rcx; .cfi_adjust_cfa_offset -8\n"
        "    test %al, %al\n"
        "    jnz 1b\n"
        "    mov $-1, %eax\n"
        "3:  ret\n"
        "    .cfi_endproc\n"
        ".size vfork, . - vfork\n");
#else
__asm__(".text\n"
        ".balign 4\n"
        ".globl vfork\n"
        ".type vfork, %function\n"
        "vfork:\n"
        "    .cfi_startproc\n"
        "    hint 34\n" /* bti c */
        "    str x30, [sp, -16]!; .cfi_adjust_cfa_offset 16; .cfi_offset x30, -16\n"
        "    bl vfork_begin\n"
        "    ldr x30, [sp], 16; .cfi_adjust_cfa_offset -16; .cfi_restore x30\n"
        "    cbz x0, 1f\n"
        "    mov x16, x0\n"
        "    br x16\n"
        "1:  mov x0, 0x4111\n" /* CLONE_VM, CLONE_VFORK and SIGCHLD */
        "    mov x1, sp\n"
        "    mov x8, 220\n" /* SYS_clone */
        "    svc 0\n"
        "    tbz w0, 31, 2f\n"
        "    str x30, [sp, -16]!; .cfi_adjust_cfa_offset 16; .cfi_offset x30, -16\n"
        "    bl vfork_failed\n"
        "    ldr x30, [sp], 16; .cfi_adjust_cfa_offset -16; .cfi_restore x30\n"
        "    tbnz w0, 0, 1b\n"
        "    mov w0, -1\n"
        "2:  ret\n"
        "    .cfi_endproc\n"
        ".size vfork, . - vfork\n");
#endif
// clang-format on
