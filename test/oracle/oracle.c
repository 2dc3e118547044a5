/* A preload for tests: walks each sampled stack with walk_stack() and with libunwind, and prints
 * how often they agreed. libunwind is not safe in a handler, which a test can risk. */
#define UNW_LOCAL_ONLY
#include <dlfcn.h>
#include <libunwind.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/time.h>

#include "base/sys.h"
#include "preload/unwind/modules.h"
#include "preload/unwind/walk.h"

#define SAMPLES 500

static atomic_int started, finished, whole, unfinished, different;

/* As the fast walk gives them: return addresses are moved back into the call. */
static size_t walk_with_libunwind(ucontext_t *context, uint64_t *frames) {
    unw_cursor_t cursor;
    unw_word_t pc;
    size_t count = 0;
    bool more = unw_init_local2(&cursor, (unw_context_t *)context, UNW_INIT_SIGNAL_FRAME) == 0;
    while (more && count < STACK_FRAMES_MAX && unw_get_reg(&cursor, UNW_REG_IP, &pc) == 0) {
        frames[count] = pc - (count > 0);
        count++;
        more = unw_step(&cursor) > 0;
    }
    return count;
}

static void describe(const char *what, uint64_t frame) {
    Dl_info info = {.dli_fname = "?"};
    dladdr((void *)frame, &info);
    dprintf(STDERR_FILENO, "oracle: %s %s+%#zx\n", what, info.dli_fname,
            (size_t)(frame - (uintptr_t)info.dli_fbase));
}

static void compare(ucontext_t *context) {
    uint64_t ours[STACK_FRAMES_MAX], theirs[STACK_FRAMES_MAX] = {0};
    struct walk walk;
    walk_init(&walk, registers_from_context(context), 0, 0, ours, STACK_FRAMES_MAX);
    enum walk_end end = walk_stack(&walk);
    size_t count = walk_with_libunwind(context, theirs), same = 0;
    while (same < MIN(count, walk.count) && frame_address(ours[same]) == theirs[same])
        same++;

    if (same < walk.count || (end == WALK_COMPLETE && same < count)) {
        different++;
        describe("they part after", theirs[same - (same > 0)]);
    } else if (end != WALK_COMPLETE) {
        unfinished++;
        describe("the fast walk stops at", theirs[same - (same > 0)]);
    } else {
        whole++;
    }
}

static void on_tick(int signal, siginfo_t *info, void *context) {
    (void)signal, (void)info;
    KEEP_ERRNO;
    if (++started > SAMPLES)
        return;
    compare(context);
    if (++finished == SAMPLES)
        dprintf(STDOUT_FILENO, "verdict: {\"whole\": %d, \"unfinished\": %d, \"different\": %d}\n",
                whole, unfinished, different);
}

__attribute__((constructor)) static void start(void) {
    struct sigaction action = {.sa_sigaction = on_tick, .sa_flags = SA_SIGINFO | SA_RESTART};
    walk_prepare();
    sigaction(SIGPROF, &action, NULL);
    setitimer(ITIMER_PROF, &(struct itimerval){{.tv_usec = 4000}, {.tv_usec = 4000}}, NULL);
}
