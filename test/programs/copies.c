/* A program with one thread copies itself, once its input has a line. usage: copies BEHAVIOUR
 *
 * Built with -DINTERPOSER, it is a library that finds the real lock only in its constructor. */
#include <dlfcn.h>
#include <sched.h>
#include <signal.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "common.h"

#ifdef INTERPOSER
static int (*real_lock)(pthread_mutex_t *);

__attribute__((constructor)) static void construct(void) {
    real_lock = dlsym(RTLD_NEXT, "pthread_mutex_lock");
}

int pthread_mutex_lock(pthread_mutex_t *mutex) {
    return real_lock(mutex);
}
#else

#define STATUS 7

static void expect_status(long child) {
    int status;
    CHECK(child > 0 && waitpid((pid_t)child, &status, 0) == child);
    CHECK(WIFEXITED(status) && WEXITSTATUS(status) == STATUS);
}

/* It interrupts nothing but the copying, so it may allocate. */
static void allocate_and_leave(int number) {
    (void)number;
    _exit(escape(malloc(500000)) ? STATUS : 1);
}

/* The signal mostly arrives before the child has run at all. */
static void stop_new_children(long (*copy)(void)) {
    signal(SIGTERM, allocate_and_leave);
    for (int round = 0; round < 100; round++) {
        long child = copy();
        while (child == 0)
            pause();
        CHECK(child > 0 && kill((pid_t)child, SIGTERM) == 0);
        expect_status(child);
    }
}

static long by_system_call(void) {
    return syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
}

static long by_fork(void) {
    return fork();
}

static void signal_after_clone(void) {
    stop_new_children(by_system_call);
}

static void signal_after_fork(void) {
    stop_new_children(by_fork);
}

static int leave(void *status) {
    return (int)(long)status;
}

/* The memory is copied, so the child may run over the end of its stack. */
FRAME static void tiny_stack(void) {
    _Alignas(16) char stack[32];
    expect_status(clone(leave, stack + sizeof stack, SIGCHLD, (void *)STATUS));
}

int main(int argc, char **argv) {
    static const struct behaviour table[] = {{"signal-after-clone", signal_after_clone},
                                             {"signal-after-fork", signal_after_fork},
                                             {"tiny-stack", tiny_stack}};
    sigset_t mask;
    CHECK(argc == 2 && getchar() == '\n');
    sigemptyset(&mask);
    sigaddset(&mask, SIGUSR1);
    sigprocmask(SIG_SETMASK, &mask, NULL);
    run_behaviour(table, COUNT(table), argv[1]);
    sigprocmask(SIG_BLOCK, NULL, &mask);
    printf("the mask: %lx\n", mask.__val[0]);
    return 0;
}
#endif
