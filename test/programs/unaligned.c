/* A signal handler that calls much of what is allowed there. Under qemu-user 7.2 on x86-64, its
 * stack is not aligned. */
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static sigset_t all, before;
static struct sigaction action;
static int failures;

static void check_child(void) {
    int status;
    failures += wait(&status) < 0 || !WIFEXITED(status) || WEXITSTATUS(status) != 3;
}

static void handle(int number) {
    signal(number, SIG_DFL);
    sigaction(SIGPROF, &action, NULL);
    sigprocmask(SIG_BLOCK, &all, &before);
    sigpending(&all);
    sigprocmask(SIG_SETMASK, &before, NULL);
    munmap(mmap(NULL, 1 << 20, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
           1 << 20);
    if (fork() == 0) {
        execl("/missing", "missing", NULL);
        _exit(3);
    }
    check_child();
    if (_Fork() == 0)
        _exit(3);
    check_child();
#ifdef SYS_fork
    if (syscall(SYS_fork) == 0)
        _exit(3);
    check_child();
#endif
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    unshare(CLONE_FS);
}

int main(void) {
    sigfillset(&all);
    action.sa_handler = handle;
    signal(SIGUSR1, handle);
    raise(SIGUSR1);
    puts(failures == 0 ? "done" : "failed");
    return 0;
}
