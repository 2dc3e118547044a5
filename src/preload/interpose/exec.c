#include "preload/interpose/exec.h"

#include <stdarg.h>
#include <stdio.h>
#include <wordexp.h>

#include "preload/runtime/next.h"
#include "preload/runtime/process.h"
#include "preload/runtime/sigset.h"
#include "preload/service/evidence.h"
#include "preload/service/service.h"
#include "preload/service/shortage.h"
#include "preload/signals/masks.h"
#include "preload/signals/parking.h"
#include "preload/signals/signals.h"

/* What has to be undone once the child has started, or the exec has failed. */
struct handover {
    bool ignores_signal, changed_mask;
    uint64_t mask;
};

/* The new program gets the signal mask and actions that the old one believed it had. */
static struct handover hand_over(void) {
    struct handover handover = {.ignores_signal = signals_before_child()};
    if (process.active) {
        handover.mask = masks_reveal();
        handover.changed_mask = masks_as_believed(handover.mask) != handover.mask;
    }
    return handover;
}

static void take_back(void *argument) {
    const struct handover *handover = argument;
    if (handover->changed_mask)
        signals_restore(handover->mask);
    signals_after_child(handover->ignores_signal);
}

/* The kernel discards a timer's pending signal in exec, but not that of a perf event. */
static struct handover before_exec(void) {
    service_flush(false);
    struct handover handover = hand_over();
    if (process.active && (signals_pending() & PROF) && !parking_is_parked())
        parking_drop_ticks();
    return handover;
}

static int after_exec(struct handover handover, int r) {
    take_back(&handover);
    evidence_come_back();
    return r;
}

int exec_system_call(long number, const long *a) {
    struct handover handover = before_exec();
    return after_exec(handover, (int)NEXT(syscall)(number, a[0], a[1], a[2], a[3], a[4]));
}

_export_ int execve(const char *path, char *const argv[], char *const envp[]) {
    struct handover handover = before_exec();
    return after_exec(handover, NEXT(execve)(path, argv, envp));
}

_export_ int execvpe(const char *file, char *const argv[], char *const envp[]) {
    struct handover handover = before_exec();
    return after_exec(handover, NEXT(execvpe)(file, argv, envp));
}

_export_ int execveat(int folder, const char *path, char *const argv[], char *const envp[],
                      int flags) {
    struct handover handover = before_exec();
    return after_exec(handover, NEXT(execveat)(folder, path, argv, envp, flags));
}

_export_ int fexecve(int fd, char *const argv[], char *const envp[]) {
    struct handover handover = before_exec();
    return after_exec(handover, NEXT(fexecve)(fd, argv, envp));
}

_export_ int execv(const char *path, char *const argv[]) {
    struct handover handover = before_exec();
    return after_exec(handover, NEXT(execv)(path, argv));
}

_export_ int execvp(const char *file, char *const argv[]) {
    struct handover handover = before_exec();
    return after_exec(handover, NEXT(execvp)(file, argv));
}

/* C cannot pass a list on, so the next function gets this many words, of which it reads the first
 * few. A longer list goes to the function that takes an array. */
#define LIST_WORDS 32
#define WORDS_4(a) (a)[0], (a)[1], (a)[2], (a)[3]
#define WORDS_16(a) WORDS_4(a), WORDS_4((a) + 4), WORDS_4((a) + 8), WORDS_4((a) + 12)

typedef int list_fn(const char *path, const char *first, ...);

static int exec_list(list_fn *by_list, __typeof__(execve) *by_array, bool has_environment,
                     const char *path, const char *first, va_list rest) {
    size_t count = 1;
    va_list counting;
    va_copy(counting, rest);
    for (const char *argument = first; argument; argument = va_arg(counting, const char *))
        count++;
    va_end(counting);

    /* On the stack, as after vfork it must be. The caller's list was there too. */
    char **words = __builtin_alloca(MAX(count + 1, LIST_WORDS) * sizeof *words);
    words[0] = (char *)first;
    for (size_t i = 1; i < count; i++)
        words[i] = va_arg(rest, char *);
    char **environment = has_environment ? va_arg(rest, char **) : environ;
    words[count] = (char *)environment;
    for (size_t i = count + 1; i < LIST_WORDS; i++)
        words[i] = NULL;

    struct handover handover = before_exec();
    return after_exec(handover, count < LIST_WORDS
                                    ? by_list(path, WORDS_16(words), WORDS_16(words + 16))
                                    : by_array(path, words, environment));
}

#define EXEC_LIST(name, by_array, has_environment)                                                 \
    _export_ int name(const char *path, const char *first, ...) {                                  \
        va_list rest;                                                                              \
        va_start(rest, first);                                                                     \
        int r = exec_list(NEXT(name), NEXT(by_array), has_environment, path, first, rest);         \
        va_end(rest);                                                                              \
        return r;                                                                                  \
    }

EXEC_LIST(execl, execve, false)
EXEC_LIST(execle, execve, true)
EXEC_LIST(execlp, execvpe, false)

#define SPAWN(name)                                                                                \
    _export_ int name(pid_t *pid, const char *path, const posix_spawn_file_actions_t *actions,     \
                      const posix_spawnattr_t *attributes, char *const argv[],                     \
                      char *const envp[]) {                                                        \
        struct handover handover = hand_over();                                                    \
        struct shortage shortage = {0};                                                            \
        int r;                                                                                     \
        do                                                                                         \
            r = NEXT(name)(pid, path, actions, attributes, argv, envp);                            \
        while (r == EAGAIN && shortage_make_room(&shortage));                                      \
        take_back(&handover);                                                                      \
        return r;                                                                                  \
    }

SPAWN(posix_spawn)
SPAWN(posix_spawnp)

/* These spawn from inside glibc, past the functions above. A thread can be cancelled in them. */
#define SHELL_CALL(type, name, parameters, arguments)                                              \
    _export_ type name parameters {                                                                \
        struct handover handover = hand_over();                                                    \
        if (!handover.ignores_signal && !handover.changed_mask)                                    \
            return NEXT(name) arguments;                                                           \
        type result;                                                                               \
        pthread_cleanup_push(take_back, &handover);                                                \
        result = NEXT(name) arguments;                                                             \
        pthread_cleanup_pop(true);                                                                 \
        return result;                                                                             \
    }

SHELL_CALL(int, system, (const char *command), (command))
SHELL_CALL(FILE *, popen, (const char *command, const char *mode), (command, mode))
SHELL_CALL(int, wordexp, (const char *words, wordexp_t *found, int flags), (words, found, flags))
