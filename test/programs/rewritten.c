/* Functions that are built on their relatives, which glibc's own never lead back from. -DFUNCTIONS
 * builds them, and -DPROGRAM a program that calls them. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#ifdef FUNCTIONS
int execv(const char *path, char *const argv[]) {
    return execl(path, argv[0], argv[1], NULL);
}

int execvp(const char *file, char *const argv[]) {
    return execlp(file, argv[0], argv[1], NULL);
}

int execve(const char *path, char *const argv[], char *const env[]) {
    return execle(path, argv[0], argv[1], NULL, env);
}

sighandler_t bsd_signal(int number, sighandler_t handler);

sighandler_t signal(int number, sighandler_t handler) {
    return bsd_signal(number, handler);
}

sighandler_t sysv_signal(int number, sighandler_t handler) {
    return __sysv_signal(number, handler);
}

void _exit(int status) {
    _Exit(status);
}
#endif

#ifdef PROGRAM
int main(void) {
    char *const argv[] = {"missing", "word", NULL};
    if (signal(SIGUSR1, SIG_IGN) != SIG_DFL || sysv_signal(SIGUSR1, SIG_DFL) != SIG_IGN)
        return 1;
    printf("%d %d %d\n", execv("/missing", argv), execvp("/missing", argv),
           execve("/missing", argv, environ));
    fflush(stdout);
    _exit(7);
}
#endif
