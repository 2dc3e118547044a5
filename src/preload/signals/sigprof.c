#include "preload/signals/sigprof.h"

#include <fcntl.h>

#include "preload/sampler/sample.h"
#include "preload/sampler/timers.h"
#include "preload/signals/masks.h"
#include "preload/signals/parking.h"
#include "preload/signals/waits.h"

/* By the registers that rt_sigprocmask leaves behind. */
static bool has_just_changed_mask(const ucontext_t *context) {
#ifdef __x86_64__
    const greg_t *registers = context->uc_mcontext.gregs;
    return registers[REG_RCX] == registers[REG_RIP] && registers[REG_RAX] == 0 &&
           registers[REG_R10] == KERNEL_SIGSET_SIZE &&
           ((int)registers[REG_RDI] == SIG_UNBLOCK || (int)registers[REG_RDI] == SIG_SETMASK);
#else
    const unsigned long long *registers = context->uc_mcontext.regs;
    return registers[8] == SYS_rt_sigprocmask && registers[0] == 0 &&
           registers[3] == KERNEL_SIGSET_SIZE;
#endif
}

/* Whether the tick has waited behind a real block, and so stands for time spent somewhere else. */
static bool was_held_up(const siginfo_t *info, const ucontext_t *context) {
    /* Only the mask of a call such as ppoll() can have let it in. */
    if (sigset_bits(&context->uc_sigmask) & PROF)
        return true;
    if (info->si_code != SI_TIMER || info->si_overrun == 0)
        return false;
    const struct thread *thread = info->si_value.sival_ptr;
    return info->si_overrun * thread->period > kernel_tick_ns && has_just_changed_mask(context);
}

_hot_ void sigprof_take_tick(const siginfo_t *info, const ucontext_t *context) {
    waits_note_tick(context);
    if (likely(!was_held_up(info, context)))
        sample_signal(info, context);
    else if (current_thread)
        current_thread->system_ns = -1; /* or the next tick in the kernel would get that time */
}

/* A thread's signal to itself looks the same. */
static bool may_be_from_another_thread(const siginfo_t *info) {
    return (info->si_code == SI_TKILL || info->si_code == SI_QUEUE) && thread_slots() > 1 &&
           info->si_pid == sys_getpid();
}

bool sigprof_defer(const siginfo_t *info, ucontext_t *context, uint64_t *mask) {
    uint64_t real = *mask = sigset_bits(&context->uc_sigmask);
    bool let_in_by_wait = waits_interrupted(context, mask) || (real & PROF);
    if (!let_in_by_wait && (masks_as_believed(real) & PROF)) {
        parking_defer(info, context);
        return true;
    }
    if (may_be_from_another_thread(info))
        parking_give_way();
    else if (!(real & PROF))
        parking_resume();
    return false;
}

bool sigprof_is_from_tracer(const siginfo_t *info) {
    static const char key[] = "\nTracerPid:\t";
    if (info->si_code != SI_USER || info->si_pid == 0 || info->si_pid == sys_getpid())
        return false;
    char text[256] = "";
    long fd = sys_call(SYS_openat, AT_FDCWD, "/proc/thread-self/status", O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    sys_call(SYS_read, fd, text, sizeof text - 1);
    sys_call(SYS_close, fd);
    const char *line = strstr(text, key);
    return line && strtol(line + sizeof key - 1, NULL, 10) == info->si_pid;
}
