/* For aarch64, where syscall() uses no stack: a child returns from it on a new one. */
#include <signal.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "common.h"

int main(void) {
    static _Alignas(16) char stack[1 << 16];
    int status;
    long child = syscall(SYS_clone, SIGCHLD, stack + sizeof stack / 2, 0, 0, 0);
    if (child == 0)
        _exit(7);
    CHECK(waitpid((pid_t)child, &status, 0) == child && WIFEXITED(status));
    return WEXITSTATUS(status);
}
