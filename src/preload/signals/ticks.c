#include "preload/signals/ticks.h"

#include "preload/runtime/next.h"
#include "preload/runtime/process.h"
#include "preload/runtime/sigset.h"
#include "preload/sampler/sample.h"
#include "preload/sampler/timers.h"

typedef void handler_fn(int signal, siginfo_t *info, void *context);

/* The action that ours displaced. The handler reads its function alone, which is one word. */
static struct kernel_sigaction displaced;
static _Atomic(sighandler_t) displaced_handler;

#ifdef __x86_64__
/* Here the kernel needs to be given the code that a handler returns to. Unwinders know it by these
 * very bytes, and gdb by this name. */
#define RESTORER_FLAG 0x04000000
#define RESTORER __restore_rt
__attribute__((visibility("hidden"))) void __restore_rt(void);
__asm__(".pushsection .text\n"
        "    nop\n"
        ".globl __restore_rt\n"
        ".hidden __restore_rt\n"
        ".type __restore_rt, @function\n"
        "__restore_rt:\n"
        "    movq $15, %rax\n" /* rt_sigreturn */
        "    syscall\n"
        ".size __restore_rt, . - __restore_rt\n"
        ".popsection");
#else
#define RESTORER_FLAG 0
#define RESTORER NULL
#endif

static void handle_tick(int signal, siginfo_t *info, void *context) {
    if (likely(sample_signal_is_ours(info))) {
        sample_signal(info, context);
        return;
    }
    sighandler_t handler = displaced_handler;
    if (handler != SIG_DFL && handler != SIG_IGN)
        ((handler_fn *)(void *)handler)(signal, info, context);
}

static bool is_ours(const struct kernel_sigaction *action) {
    return (void *)action->handler == (void *)handle_tick;
}

static int swap_action(const struct kernel_sigaction *action, struct kernel_sigaction *old) {
    return (int)NEXT(syscall)(SYS_rt_sigaction, TICK_SIGNAL, action, old, KERNEL_SIGSET_SIZE);
}

static void install_before(const struct kernel_sigaction *theirs) {
    if (!is_ours(theirs)) {
        displaced = *theirs;
        displaced_handler = theirs->handler;
    }
    /* The mask has glibc's signals too: a cancellation must not unwind a half-written sample. */
    struct kernel_sigaction ours = {.handler = (sighandler_t)(void *)handle_tick,
                                    .flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK | RESTORER_FLAG,
                                    .restorer = RESTORER,
                                    .mask = UINT64_MAX};
    swap_action(&ours, NULL);
}

void ticks_claim(void) {
    struct kernel_sigaction real = {0};
    if (swap_action(NULL, &real) == 0 && !is_ours(&real))
        install_before(&real);
}

int ticks_set_action(const struct kernel_sigaction *action, struct kernel_sigaction *old) {
    struct kernel_sigaction was = {0};
    bool keep_ours = action && process_is_ours();
    if (swap_action(keep_ours ? NULL : action, &was) < 0)
        return -1;
    if (is_ours(&was))
        was = displaced;
    if (keep_ours)
        install_before(action);
    if (old)
        *old = was;
    return 0;
}
