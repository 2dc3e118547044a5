/* Calls each function that wrapper.c prints. */
#include <sched.h>
#include <sys/prctl.h>
#include <unistd.h>

int capset(void *header, const void *data);

int main(void) {
    char *const argv[] = {"missing", NULL};
    execv("/missing", argv);
    execvp("/missing", argv);
    execve("/missing", argv, environ);
    execvpe("/missing", argv, environ);
    execl("/missing", "missing", NULL);
    execle("/missing", "missing", NULL, environ);
    execlp("/missing", "missing", NULL);
    capset(NULL, NULL);
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    prctl(PR_GET_DUMPABLE);
    unshare(CLONE_FS);
    setns(-1, 0);
    return 0;
}
