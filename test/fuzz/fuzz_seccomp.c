/* The input is a filter. If running it kills a call of ours, it must have been judged fatal. */
#include <linux/audit.h>
#include <linux/seccomp.h>
#include <sys/syscall.h>

#include "base/macro.h"
#include "fuzz.h"
#include "preload/interpose/seccomp.h"

#ifdef __x86_64__
#define ARCH AUDIT_ARCH_X86_64
#else
#define ARCH AUDIT_ARCH_AARCH64
#endif

/* The filter's verdict. One with an instruction that is not known here allows everything. */
static uint32_t run(const struct sock_filter *program, size_t length,
                    const struct seccomp_data *call) {
    uint32_t a = 0, x = 0;
    for (size_t i = 0; i < length; i++) {
        const struct sock_filter *op = &program[i];
        uint32_t operand = BPF_SRC(op->code) == BPF_X ? x : op->k;
        int jump = BPF_CLASS(op->code) == BPF_JMP ? op->code & ~BPF_X & ~BPF_JMP : -1;
        if (op->code == (BPF_LD | BPF_W | BPF_ABS) && op->k < sizeof *call && op->k % 4 == 0)
            memcpy(&a, (const char *)call + op->k, sizeof a);
        else if (op->code == (BPF_LD | BPF_IMM))
            a = op->k;
        else if (op->code == (BPF_ALU | BPF_AND | BPF_K))
            a &= op->k;
        else if (op->code == (BPF_MISC | BPF_TAX))
            x = a;
        else if (op->code == (BPF_MISC | BPF_TXA))
            a = x;
        else if (op->code == (BPF_JMP | BPF_JA))
            i += op->k;
        else if (jump == BPF_JEQ)
            i += a == operand ? op->jt : op->jf;
        else if (jump == BPF_JGT)
            i += a > operand ? op->jt : op->jf;
        else if (jump == BPF_JGE)
            i += a >= operand ? op->jt : op->jf;
        else if (jump == BPF_JSET)
            i += a & operand ? op->jt : op->jf;
        else if (op->code == (BPF_RET | BPF_K))
            return op->k;
        else
            return op->code == (BPF_RET | BPF_A) ? a : SECCOMP_RET_ALLOW;
    }
    return SECCOMP_RET_ALLOW;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const int calls[] = {SYS_read, SYS_socket, SYS_futex, SYS_timer_settime, SYS_clone3};
    static const uint64_t arguments[] = {0, 1, 2, UINT64_MAX};
    size_t length = MIN(size / sizeof(struct sock_filter), BPF_MAXINSNS);
    _cleanup_(freep) struct sock_filter *program = malloc(MAX(length * sizeof *program, 1));
    memcpy(program, data, length * sizeof *program);
    if (seccomp_fatal_call(program, length))
        return 0;

    for (size_t i = 0; i < ELEMENTSOF(calls); i++)
        for (size_t j = 0; j < ELEMENTSOF(arguments); j++) {
            struct seccomp_data call = {calls[i], ARCH, .args = {arguments[j], ~arguments[j]}};
            uint32_t action = run(program, length, &call) & SECCOMP_RET_ACTION_FULL;
            REQUIRE(action != SECCOMP_RET_KILL_PROCESS && action != SECCOMP_RET_KILL_THREAD &&
                    action != SECCOMP_RET_TRAP);
        }
    return 0;
}
