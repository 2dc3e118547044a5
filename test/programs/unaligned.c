/* A signal handler that calls much of what is allowed there. Under qemu-user 7.2 on x86-64, its
 * stack is not aligned. */
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static sigset_t all, before;
static struct sigaction action;
static int status = -1;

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
    wait(&status);
}

int main(void) {
    sigfillset(&all);
    action.sa_handler = handle;
    signal(SIGUSR1, handle);
    raise(SIGUSR1);
    puts(WIFEXITED(status) && WEXITSTATUS(status) == 3 ? "done" : "failed");
    return 0;
}
