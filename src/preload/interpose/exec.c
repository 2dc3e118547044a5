/* The calls that start another program. */
#include <stdarg.h>

#include "preload/runtime/next.h"
#include "preload/service/service.h"
#include "preload/signals/masks.h"
#include "preload/signals/signals.h"

/* The new program gets the signal mask and actions that the old one believed it had. */
static bool before_exec(void) {
    service_flush(false);
    signals_before_exec();
    return masks_reveal();
}

static int after_exec(bool revealed, int r) {
    masks_conceal(revealed);
    signals_after_exec();
    return r;
}

_export_ int execve(const char *path, char *const argv[], char *const envp[]) {
    bool revealed = before_exec();
    return after_exec(revealed, NEXT(execve)(path, argv, envp));
}

_export_ int execvpe(const char *file, char *const argv[], char *const envp[]) {
    bool revealed = before_exec();
    return after_exec(revealed, NEXT(execvpe)(file, argv, envp));
}

_export_ int execveat(int folder, const char *path, char *const argv[], char *const envp[],
                      int flags) {
    bool revealed = before_exec();
    return after_exec(revealed, NEXT(execveat)(folder, path, argv, envp, flags));
}

_export_ int fexecve(int fd, char *const argv[], char *const envp[]) {
    bool revealed = before_exec();
    return after_exec(revealed, NEXT(fexecve)(fd, argv, envp));
}

_export_ int execv(const char *path, char *const argv[]) {
    return execve(path, argv, environ);
}

_export_ int execvp(const char *file, char *const argv[]) {
    return execvpe(file, argv, environ);
}

static int exec_list(__typeof__(execve) *exec, const char *path, const char *first, va_list rest,
                     bool has_environment) {
    size_t count = 1;
    va_list counting;
    va_copy(counting, rest);
    for (const char *argument = first; argument; argument = va_arg(counting, const char *))
        count++;
    va_end(counting);

    /* On the stack, as after vfork it must be. The caller's list was there too. */
    char **argv = __builtin_alloca(count * sizeof *argv);
    argv[0] = (char *)first;
    for (size_t i = 1; i < count; i++)
        argv[i] = va_arg(rest, char *);
    return exec(path, argv, has_environment ? va_arg(rest, char **) : environ);
}

#define EXEC_LIST(name, exec, has_environment)                                                     \
    _export_ int name(const char *path, const char *first, ...) {                                  \
        va_list rest;                                                                              \
        va_start(rest, first);                                                                     \
        int r = exec_list(exec, path, first, rest, has_environment);                               \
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
        bool revealed = masks_reveal();                                                            \
        int r = NEXT(name)(pid, path, actions, attributes, argv, envp);                            \
        masks_conceal(revealed);                                                                   \
        return r;                                                                                  \
    }

SPAWN(posix_spawn)
SPAWN(posix_spawnp)
