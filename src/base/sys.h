/* System calls that leave errno alone and return its negative. Safe anywhere.
 * They also pass by our own interposer of syscall(). */
#pragma once

#include <errno.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/types.h>
#include <sys/uio.h>
#include <time.h>

#include "base/macro.h"

/* In the static TLS block, so that reading it never enters the loader. */
#define THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))

/* The kernel's sigset_t, which is smaller than glibc's. */
#define KERNEL_SIGSET_SIZE 8

static inline long sys_call5(long number, long a, long b, long c, long d, long e) {
#if defined(__x86_64__)
    register long r10 __asm__("r10") = d, r8 __asm__("r8") = e, r9 __asm__("r9") = 0;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
    return number;
#elif defined(__aarch64__)
    register long x8 __asm__("x8") = number, x0 __asm__("x0") = a, x1 __asm__("x1") = b;
    register long x2 __asm__("x2") = c, x3 __asm__("x3") = d, x4 __asm__("x4") = e;
    register long x5 __asm__("x5") = 0;
    __asm__ volatile("svc 0"
                     : "+r"(x0)
                     : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5)
                     : "memory");
    return x0;
#else
#error "profhttp supports x86-64 and aarch64"
#endif
}

#define SYS_CALL_(number, a, b, c, d, e, ...)                                                      \
    sys_call5(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e))

/* Takes up to five arguments after the number, and gives the kernel 0 for the rest. A sixth would
 * take the place of FITS, and the call would not build. */
#define SYS_CALL_PICK_(number, a, b, c, d, e, picked, ...) SYS_CALL_##picked
#define SYS_CALL_FITS SYS_CALL_
#define sys_call(...)                                                                              \
    SYS_CALL_PICK_(__VA_ARGS__, FITS, FITS, FITS, FITS, FITS, FITS, FITS)                          \
    (__VA_ARGS__, 0, 0, 0, 0, 0, 0)

static inline pid_t sys_getpid(void) {
    return (pid_t)sys_call(SYS_getpid);
}

static inline pid_t sys_gettid(void) {
    return (pid_t)sys_call(SYS_gettid);
}

static inline bool thread_exists(pid_t tid) {
    return sys_call(SYS_tgkill, sys_getpid(), tid, 0) != -ESRCH;
}

/* The kernel's encoding of a thread's CPU clocks: all of its time, or by ticks. */
enum cpu_clock {
    CPU_CLOCK_TICKS,
    CPU_CLOCK_USER_TICKS,
    CPU_CLOCK_EXACT
};

static inline clockid_t thread_clock(pid_t tid, enum cpu_clock which) {
    return (clockid_t)(~(unsigned)tid << 3 | 4 | which);
}

/* Of all the threads of this process together. */
static inline clockid_t process_clock(enum cpu_clock which) {
    return (clockid_t)(~0U << 3 | which);
}

/* Not through libc: another library may stand in front of its function, and take locks there. */
static inline int64_t sys_clock_ns(clockid_t clock) {
    struct timespec time = {0};
    sys_call(SYS_clock_gettime, clock, &time);
    return time.tv_sec * INT64_C(1000000000) + time.tv_nsec;
}

static inline int64_t own_thread_clock_ns(enum cpu_clock which) {
    return sys_clock_ns(thread_clock(0, which));
}

/* Whether eight bytes can be read. The kernel copies the mask in before it rejects the request. */
static inline bool memory_is_readable(uintptr_t address) {
    return address != 0 &&
           sys_call(SYS_rt_sigprocmask, -1, address, 0, KERNEL_SIGSET_SIZE) == -EINVAL;
}

/* Copies this process's memory as far as it is mapped, whatever other threads unmap meanwhile.
 * Returns how much, or the kernel's refusal. */
static inline long memory_copy(void *out, uintptr_t address, size_t size) {
    struct iovec to = {out, size}, from = {(void *)address, size};
    long r = sys_call(SYS_process_vm_readv, sys_gettid(), &to, 1, &from, 1);
    return r == -EFAULT ? 0 : r;
}

static inline void restore_errno(const int *saved) {
    errno = *saved;
}

/* Puts errno back when the block ends. */
#define KEEP_ERRNO _cleanup_(restore_errno) __attribute__((unused)) int saved_errno_ = errno
