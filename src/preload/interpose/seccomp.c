#include "preload/interpose/seccomp.h"

#include <linux/audit.h>
#include <linux/seccomp.h>

#include "base/sys.h"

#define CALL(name)                                                                                 \
    { SYS_##name, #name }

/* All that our threads, the handler and the interposers call. Calls that are never tried under any
 * filter, such as perf_event_open, are not here. test_seccomp.py holds this list to a trace. */
// clang-format off
static const struct {
    uint16_t number;
    char name[22];
} needed[] = {
    CALL(socket), CALL(clone), CALL(clone3), CALL(close_range), CALL(timer_create), CALL(accept),
    CALL(accept4), CALL(bind), CALL(brk), CALL(clock_getres), CALL(clock_gettime),
    CALL(clock_nanosleep), CALL(close), CALL(connect), CALL(dup), CALL(epoll_create1),
    CALL(epoll_ctl), CALL(eventfd2), CALL(exit), CALL(fcntl), CALL(futex), CALL(getcwd),
    CALL(getdents64), CALL(geteuid), CALL(getpeername), CALL(getpid), CALL(getppid),
    CALL(getrandom), CALL(getsockname), CALL(getsockopt), CALL(gettid), CALL(listen), CALL(lseek),
    CALL(madvise), CALL(memfd_create), CALL(mmap), CALL(mprotect), CALL(mremap),
    CALL(munmap), CALL(newfstatat), CALL(openat), CALL(prctl), CALL(pread64), CALL(prlimit64),
    CALL(process_vm_readv), CALL(read), CALL(recvfrom), CALL(recvmsg), CALL(rseq),
    CALL(rt_sigaction), CALL(rt_sigprocmask), CALL(rt_sigreturn), CALL(sched_getaffinity),
    CALL(sched_yield), CALL(sendmsg), CALL(sendto), CALL(set_robust_list), CALL(setsockopt),
    CALL(shutdown), CALL(sigaltstack), CALL(signalfd4), CALL(socketpair), CALL(tgkill),
    CALL(timer_delete), CALL(timer_settime), CALL(uname), CALL(write), CALL(ioctl), CALL(msync),
    CALL(rt_sigpending), CALL(rt_sigtimedwait), CALL(exit_group),
    CALL(getrusage), CALL(getuid), CALL(munlock), CALL(kill), CALL(rt_sigqueueinfo),
    CALL(rt_tgsigqueueinfo), CALL(pwrite64), CALL(ftruncate), CALL(unlinkat),
    /* What glibc calls for us in other versions or without a vDSO, and the kernel after a stop. */
    CALL(fstat), CALL(sysinfo), CALL(getcpu), CALL(gettimeofday), CALL(restart_syscall),
#ifdef __x86_64__
    CALL(access), CALL(dup2), CALL(epoll_wait), CALL(pipe2), CALL(poll), CALL(readlink),
    CALL(rename), CALL(unlink),
#else
    CALL(dup3), CALL(epoll_pwait), CALL(faccessat), CALL(ppoll), CALL(readlinkat), CALL(renameat),
#endif
};
// clang-format on

#ifdef __x86_64__
#define OWN_ARCH AUDIT_ARCH_X86_64
#else
#define OWN_ARCH AUDIT_ARCH_AARCH64
#endif

/* What the accumulator holds on the ways to an instruction. */
enum holds {
    UNREACHED,
    NUMBER,
    ARCH,
    UNKNOWN = NUMBER | ARCH
};

/* Two bits for each instruction, as a child of clone() may have only a page of stack. */
#define HOLDS_PER_BYTE 4

static enum holds held_at(const uint8_t *holds, unsigned position) {
    return holds[position / HOLDS_PER_BYTE] >> 2 * (position % HOLDS_PER_BYTE) & UNKNOWN;
}

static void reach(uint8_t *holds, unsigned length, uint64_t target, enum holds value) {
    if (target < length)
        holds[target / HOLDS_PER_BYTE] |= value << 2 * (target % HOLDS_PER_BYTE);
}

static bool jump_is_taken(const struct sock_filter *op, uint32_t value) {
    switch (BPF_OP(op->code)) {
    case BPF_JEQ:
        return value == op->k;
    case BPF_JGT:
        return value > op->k;
    case BPF_JGE:
        return value >= op->k;
    default:
        return value & op->k;
    }
}

/* Without these a handler cannot return, a thread cannot end, wait or keep the program's signals
 * away, and glibc aborts as it starts one. */
static bool must_succeed(uint32_t number) {
    return number == SYS_rt_sigreturn || number == SYS_exit || number == SYS_futex ||
           number == SYS_rt_sigprocmask || number == SYS_rseq;
}

/* A supervisor's verdict is not harmless: our threads would wait for it, and the program for them,
 * before the program has told any supervisor of its filter. */
static bool is_harmless(const struct sock_filter *op, uint32_t number) {
    if (BPF_RVAL(op->code) != BPF_K)
        return false;
    uint32_t action = op->k & SECCOMP_RET_ACTION_FULL;
    /* With an errno of 0, the call does nothing and seems to have worked. */
    if (action == SECCOMP_RET_ERRNO)
        return (op->k & SECCOMP_RET_DATA) != 0 && !must_succeed(number);
    return action == SECCOMP_RET_ALLOW || action == SECCOMP_RET_LOG;
}

/* Jumps only go forward, so one pass follows every way that the call's arguments could lead. */
bool seccomp_may_be_fatal(const struct sock_filter *program, unsigned length, unsigned number) {
    length = MIN(length, BPF_MAXINSNS);
    uint8_t holds[BPF_MAXINSNS / HOLDS_PER_BYTE] = {UNKNOWN};
    for (unsigned i = 0; i < length; i++) {
        const struct sock_filter *op = &program[i];
        enum holds value = held_at(holds, i);
        if (value == UNREACHED)
            continue;
        if (BPF_CLASS(op->code) == BPF_RET) {
            if (!is_harmless(op, number))
                return true;
        } else if (op->code == (BPF_JMP | BPF_JA)) {
            reach(holds, length, (uint64_t)i + 1 + op->k, value);
        } else if (BPF_CLASS(op->code) == BPF_JMP) {
            bool known = value != UNKNOWN && BPF_SRC(op->code) == BPF_K;
            bool taken = jump_is_taken(op, value == NUMBER ? number : OWN_ARCH);
            if (!known || taken)
                reach(holds, length, i + 1 + op->jt, value);
            if (!known || !taken)
                reach(holds, length, i + 1 + op->jf, value);
        } else {
            bool loads = op->code == (BPF_LD | BPF_W | BPF_ABS);
            reach(holds, length, i + 1,
                  loads && op->k == offsetof(struct seccomp_data, nr)     ? NUMBER
                  : loads && op->k == offsetof(struct seccomp_data, arch) ? ARCH
                                                                          : UNKNOWN);
        }
    }
    return false;
}

const char *seccomp_fatal_call(const struct sock_filter *program, unsigned length) {
    for (size_t i = 0; i < ELEMENTSOF(needed); i++)
        if (seccomp_may_be_fatal(program, length, needed[i].number))
            return needed[i].name;
    return NULL;
}
