/* Calls that change what the process may do.
 *
 * Capabilities, seccomp, Landlock and some namespaces belong to a thread. If ours kept theirs, they
 * would have more privilege than the program, and glibc's setuid() aborts when threads disagree.
 * So our threads end before such a call, and start again as copies of the caller. */
#include <linux/seccomp.h>
#include <stdarg.h>

#include "preload/heap/builtin_start.h"
#include "preload/interpose/bootstrap.h"
#include "preload/interpose/exec.h"
#include "preload/interpose/fork_signals.h"
#include "preload/interpose/mmap.h"
#include "preload/interpose/program_threads.h"
#include "preload/interpose/raw_fork.h"
#include "preload/interpose/redirect.h"
#include "preload/interpose/seccomp.h"
#include "preload/interpose/stopping.h"
#include "preload/locks/wrappers.h"
#include "preload/runtime/errands.h"
#include "preload/runtime/log.h"
#include "preload/runtime/next.h"
#include "preload/runtime/process.h"
#include "preload/runtime/sigset.h"
#include "preload/sampler/threads.h"
#include "preload/service/service.h"
#include "preload/signals/masks.h"
#include "preload/signals/signals.h"

#define CALL_SIZE 6

/* One of several threads has changed its own privileges, and ours are copies of that one. */
static atomic_bool threads_may_differ;

struct call {
    long number, a[5];
    bool is_by_name; /* by libc's function, which another preload may wrap, and not by syscall() */
};

static long make(const struct call *call) {
    const long *a = call->a;
    switch (call->is_by_name ? call->number : -1) {
    case SYS_prctl:
        return NEXT(prctl)((int)a[0], a[1], a[2], a[3], a[4]);
    case SYS_capset:
        return NEXT(capset)((void *)a[0], (const void *)a[1]);
    case SYS_unshare:
        return NEXT(unshare)((int)a[0]);
    case SYS_setns:
        return NEXT(setns)((int)a[0], (int)a[1]);
    default:
        return NEXT(syscall)(call->number, a[0], a[1], a[2], a[3], a[4], 0L);
    }
}

/* A change of identity makes the process undumpable, and so keeps our threads from reading where
 * the program's are blocked. A program that has made itself undumpable stays that way. */
static bool wants_to_stay_dumpable(void) {
    ERRAND;
    return process.settings.dumpable && process_is_ours() &&
           sys_call(SYS_prctl, PR_GET_DUMPABLE) == 1;
}

static void stay_dumpable(const bool *is_wanted) {
    ERRAND;
    if (*is_wanted && process.active)
        sys_call(SYS_prctl, PR_SET_DUMPABLE, 1);
}

/* Until the block ends, by when our threads have the new identity too. */
#define STAY_DUMPABLE _cleanup_(stay_dumpable) bool stays_dumpable_ = wants_to_stay_dumpable()

static long make_alone(const struct call *call) {
    STAY_DUMPABLE;
    bool paused = service_pause();
    threads_may_differ |= paused && program_threads_are_many();
    long r = make(call);
    /* The kernel forgets a thread's id a moment before it stops counting the thread. */
    bool counts_threads = call->number == SYS_unshare || call->number == SYS_setns;
    for (int tries = 0; paused && counts_threads && r < 0 && errno == EINVAL && tries < 3;
         tries++) {
        sleep_ns(NS_PER_MS);
        r = make(call);
    }
    if (paused)
        service_resume(true);
    return r;
}

static const char *fatal_call_of(const struct sock_fprog *filter) {
    return filter ? seccomp_fatal_call(filter->filter, filter->len) : "any";
}

/* Another library's constructor may install a filter before ours has run. */
static bool is_yet_to_start(void) {
    if (process.pid != 0)
        return false;
    bootstrap();
    return process.wanted;
}

/* filter is NULL for strict mode. */
static long install_filter(const struct call *call, const struct sock_fprog *filter) {
    builtin_start_ahead();
    bool is_early = is_yet_to_start();
    bool is_vforked = process.active && !process_is_copy() && !process_is_ours();
    if (!is_vforked)
        fork_signals_mind_filter(filter);
    if (process_is_copy() && fatal_call_of(filter))
        stop_in_copy();
    if (!is_early && !process_is_ours())
        return make(call);
    /* Later, the filter might forbid the calls that this takes. */
    redirect_libc();
    const char *fatal = fatal_call_of(filter);
    if (!fatal)
        return make_alone(call);

    /* Once it is in place we may make no system call at all. */
    if (is_early)
        stop_before_start();
    stop_for_good("its seccomp filter may kill it for a system call that the profiler needs",
                  fatal);
    return make(call);
}

static bool filter_is_readable(const struct sock_fprog *filter) {
    return memory_is_readable((uintptr_t)filter) &&
           memory_is_readable((uintptr_t)&filter->filter) && filter->len > 0 &&
           memory_is_readable((uintptr_t)filter->filter) &&
           memory_is_readable((uintptr_t)(filter->filter + filter->len - 1));
}

/* Libraries probe the kernel with calls that must fail; those change nothing. */
static long call_seccomp(const struct call *call, bool strict, bool filters, long filter) {
    ERRAND;
    if (strict)
        return install_filter(call, NULL);
    if (filters && filter_is_readable((const struct sock_fprog *)filter))
        return install_filter(call, (const struct sock_fprog *)filter);
    return make(call);
}

static long call_prctl(const struct call *call) {
    const long *a = call->a;
    switch ((int)a[0]) {
    case PR_SET_SECCOMP:
        return call_seccomp(call, a[1] == SECCOMP_MODE_STRICT, a[1] == SECCOMP_MODE_FILTER, a[2]);
    case PR_CAP_AMBIENT:
        return a[1] == PR_CAP_AMBIENT_IS_SET ? make(call) : make_alone(call);
    case PR_SET_KEEPCAPS:
    case PR_SET_SECUREBITS:
    case PR_SET_NO_NEW_PRIVS:
    case PR_CAPBSET_DROP:
        return make_alone(call);
    case PR_SET_TSC:
        if (a[1] == PR_TSC_SIGSEGV && process_is_ours()) {
            builtin_start_ahead();
            stop_for_good("it has made reading the clock a fault", "PR_SET_TSC");
        }
        return make(call);
    case PR_SET_NAME: {
        long r = make(call);
        thread_names_version++;
        return r;
    }
    default:
        return make(call);
    }
}

/* In a new network namespace nobody could reach our threads, and after a new pid namespace none
 * can start. Neither needs the process to be alone, so for those they stay where they are. */
static bool needs_pause(int flags) {
    return flags & (CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWTIME | CLONE_THREAD | CLONE_SIGHAND |
                    CLONE_VM | CLONE_FS);
}

static long intercept(const struct call *call) {
    const long number = call->number, *a = call->a;
    bool is_seccomp = number == SYS_seccomp || (number == SYS_prctl && (int)a[0] == PR_SET_SECCOMP);
    if (!process.active && !(is_seccomp && (is_yet_to_start() || fork_signals_are_on())))
        return make(call);
    switch (number) {
    case SYS_prctl:
        return call_prctl(call);
    case SYS_seccomp:
        return call_seccomp(call, (int)a[0] == SECCOMP_SET_MODE_STRICT && (int)a[1] == 0 && !a[2],
                            (int)a[0] == SECCOMP_SET_MODE_FILTER, a[2]);
    case SYS_unshare:
        return needs_pause((int)a[0]) ? make_alone(call) : make(call);
    case SYS_setns:
        return (int)a[1] == 0 || needs_pause((int)a[1]) ? make_alone(call) : make(call);
    case SYS_rt_sigaction:
        return signals_is_claimed((int)a[0]) && a[3] == KERNEL_SIGSET_SIZE
                   ? signals_raw_action((int)a[0], (const void *)a[1], (void *)a[2])
                   : make(call);
    case SYS_rt_sigprocmask:
        return a[3] == KERNEL_SIGSET_SIZE
                   ? masks_system_call((int)a[0], (const uint64_t *)a[1], (uint64_t *)a[2])
                   : make(call);
    case SYS_execve:
    case SYS_execveat:
        return exec_system_call(number, a);
    case SYS_exit:
        program_thread_ends();
        return make(call);
    default:
        return make_alone(call);
    }
}

/* Out of line, so that syscall() passes all others on from a small frame. */
static __attribute__((noinline)) long intercept_number(long number, long a0, long a1, long a2,
                                                       long a3, long a4) {
    return intercept(&(struct call){number, {a0, a1, a2, a3, a4}});
}

#define INTERCEPT(name, ...)                                                                       \
    (int)intercept(&(struct call){SYS_##name, {__VA_ARGS__}, .is_by_name = true})

static void read_arguments(va_list list, long *arguments, size_t count) {
    for (size_t i = 0; i < count; i++)
        arguments[i] = va_arg(list, long);
}

static inline __attribute__((always_inline)) long pass_on(long number, long a0, long a1, long a2,
                                                          long a3, long a4, long a5) {
    switch (number) {
    case SYS_prctl:
    case SYS_seccomp:
    case SYS_unshare:
    case SYS_setns:
    case SYS_rt_sigaction:
    case SYS_rt_sigprocmask:
    case SYS_execve:
    case SYS_execveat:
    case SYS_exit:
    case SYS_capset:
    case SYS_landlock_restrict_self:
    /* Unlike glibc's functions, these change the calling thread alone. */
    case SYS_setuid:
    case SYS_setreuid:
    case SYS_setresuid:
    case SYS_setgid:
    case SYS_setregid:
    case SYS_setresgid:
    case SYS_setgroups:
        return intercept_number(number, a0, a1, a2, a3, a4);
    case SYS_clone:
    case SYS_clone3:
#ifdef SYS_fork
    case SYS_fork:
#endif
        if (raw_fork_wants(number, a0, a1))
            return raw_fork_system_call(number, a0, a1, a2, a3, a4);
        return NEXT(syscall)(number, a0, a1, a2, a3, a4, a5);
    case SYS_futex:
        return locks_call_futex(a0, a1, a2, a3, a4, a5);
    case SYS_mmap:
    case SYS_munmap:
    case SYS_mremap:
        return mmap_syscall(number, a0, a1, a2, a3, a4, a5, __builtin_return_address(0));
    default:
        return NEXT(syscall)(number, a0, a1, a2, a3, a4, a5);
    }
}

#ifdef __aarch64__
/* libc's uses no stack here, so the child of a clone may return on another. Ours must then have
 * left by a jump, which the compiler does not make from a variadic function. */
_export_ long syscall_by_registers(long, long, long, long, long, long, long) __asm__("syscall");
long syscall_by_registers(long number, long a0, long a1, long a2, long a3, long a4, long a5) {
    return pass_on(number, a0, a1, a2, a3, a4, a5);
}
#else
_export_ long syscall(long number, ...) {
    long a[CALL_SIZE];
    va_list list;
    va_start(list, number);
    read_arguments(list, a, CALL_SIZE);
    va_end(list);
    return pass_on(number, a[0], a[1], a[2], a[3], a[4], a[5]);
}
#endif

_export_ int prctl(int option, ...) {
    long a[4];
    va_list list;
    va_start(list, option);
    read_arguments(list, a, ELEMENTSOF(a));
    va_end(list);
    return INTERCEPT(prctl, option, a[0], a[1], a[2], a[3]);
}

_export_ int capset(void *header, const void *data) {
    return INTERCEPT(capset, (long)header, (long)data);
}

_export_ int unshare(int flags) {
    return INTERCEPT(unshare, flags);
}

_export_ int setns(int fd, int type) {
    return INTERCEPT(setns, fd, type);
}

static void load_core_ahead(void) {
    ERRAND;
    if (process_is_ours() && service_is_running())
        service_load_core_ahead();
}

_export_ int chroot(const char *path) {
    load_core_ahead();
    return NEXT(chroot)(path);
}

/* glibc carries the next calls to every thread, so ours can stay if they are like the caller. */
static bool before_identity_change(uid_t user) {
    ERRAND;
    if (process.active && user != 0 && user != (uid_t)-1 && geteuid() == 0)
        load_core_ahead();
    return threads_may_differ && service_pause();
}

#define CHANGE_IDENTITY(name, parameters, arguments, user)                                         \
    _export_ int name parameters {                                                                 \
        STAY_DUMPABLE;                                                                             \
        bool paused = before_identity_change(user);                                                \
        int r = NEXT(name) arguments;                                                              \
        if (paused)                                                                                \
            service_resume(true);                                                                  \
        return r;                                                                                  \
    }

CHANGE_IDENTITY(setuid, (uid_t user), (user), user)
CHANGE_IDENTITY(seteuid, (uid_t user), (user), user)
CHANGE_IDENTITY(setreuid, (uid_t real, uid_t user), (real, user), user)
CHANGE_IDENTITY(setresuid, (uid_t real, uid_t user, uid_t saved), (real, user, saved), user)
CHANGE_IDENTITY(setgid, (gid_t group), (group), 0)
CHANGE_IDENTITY(setegid, (gid_t group), (group), 0)
CHANGE_IDENTITY(setregid, (gid_t real, gid_t group), (real, group), 0)
CHANGE_IDENTITY(setresgid, (gid_t real, gid_t group, gid_t saved), (real, group, saved), 0)
CHANGE_IDENTITY(setgroups, (size_t count, const gid_t *groups), (count, groups), 0)
CHANGE_IDENTITY(initgroups, (const char *name, gid_t group), (name, group), 0)
