/* A program copies itself, once its input has a line. usage: copies BEHAVIOUR
 *
 * Built with -DINTERPOSER, it is a library that finds the real lock only in its constructor. With
 * -DSIGNALLER, it is one that sends a signal at the last moment before _Fork() makes its copy. */
#include <dlfcn.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <setjmp.h>
#include <signal.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/prctl.h>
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
#elif defined(SIGNALLER)
static pid_t (*real_fork)(void);

__attribute__((constructor)) static void construct(void) {
    real_fork = dlsym(RTLD_NEXT, "_Fork");
}

pid_t _Fork(void) {
    struct sigaction action;
    sigaction(SIGTERM, NULL, &action);
    kill(getpid(), SIGTERM);
    if (action.sa_handler == SIG_DFL)
        _exit(1); /* a child made now would miss a signal that was sent to its whole group */
    return real_fork();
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

/* exit() is not for handlers either, but many call it. */
static void allocate_and_exit(int number) {
    (void)number;
    exit(escape(malloc(500000)) ? STATUS : 1);
}

/* The signal mostly arrives before the child has run at all. */
static void stop_new_children(long (*copy)(void), void (*handler)(int)) {
    signal(SIGTERM, handler);
    for (int round = 0; round < 100; round++) {
        long child = copy();
        if (child == 0)
            for (;;)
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
    stop_new_children(by_system_call, allocate_and_leave);
}

static void signal_after_fork(void) {
    stop_new_children(by_fork, allocate_and_exit);
}

/* Installs a filter that kills for one system call. */
static void forbid(int number) {
    struct sock_filter code[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){COUNT(code), code}) == 0);
}

static void signal_in_sandbox(void) {
    forbid(SYS_socket);
    signal_after_fork();
}

static int leave(void *status) {
    return (int)(long)status;
}

/* The memory is copied, so the child may run over the end of its stack. */
FRAME static void tiny_stack(void) {
    _Alignas(16) char stack[32];
    expect_status(clone(leave, stack + sizeof stack, SIGCHLD, (void *)STATUS));
}

static void die_while_copying(void) {
    if (_Fork() == 0)
        _exit(0);
}

static sigjmp_buf before_copy;

static void jump_back(int number) {
    siglongjmp(before_copy, number);
}

static void *fork_and_wait(void *unused) {
    pid_t child = fork();
    if (child == 0)
        _exit(STATUS);
    expect_status(child);
    return unused;
}

static void jump_while_copying(void) {
    signal(SIGTERM, jump_back);
    if (sigsetjmp(before_copy, 1) == 0)
        die_while_copying();
    join_thread(start_thread(fork_and_wait, NULL));
}

static void *clone_often(void *status) {
    _Alignas(16) char stack[1 << 16];
    for (int round = 0; round < 300; round++) {
        int result;
        pid_t child = clone(leave, stack + sizeof stack, SIGCHLD, status);
        CHECK(child > 0 && waitpid(child, &result, 0) == child);
        CHECK(WIFEXITED(result) && WEXITSTATUS(result) == (long)status);
    }
    return NULL;
}

static pthread_t early_thread;
static pthread_barrier_t both_ready;

static void *clone_when_ready(void *status) {
    pthread_barrier_wait(&both_ready);
    return clone_often(status);
}

/* Like a thread from a library's constructor, it starts before any preloaded library has. */
static void start_early(int argc, char **argv) {
    if (argc != 2 || strcmp(argv[1], "early-thread") != 0)
        return;
    pthread_barrier_init(&both_ready, NULL, 2);
    early_thread = start_thread(clone_when_ready, (void *)1);
}
__attribute__((section(".preinit_array"), used)) static void (*early)(int, char **) = start_early;

static void beside_early_thread(void) {
    clone_when_ready((void *)2);
    join_thread(early_thread);
}

static int confine(void *unused) {
    (void)unused;
    return getpid() == 1 && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 ? STATUS : 1;
}

/* As a sandbox's launcher that is the first process of a container. */
static void same_pid(void) {
    static _Alignas(16) char stack[1 << 18];
    CHECK(getpid() == 1);
    for (int flags = 0; flags <= CLONE_VFORK; flags += CLONE_VFORK)
        expect_status(clone(confine, stack + sizeof stack, SIGCHLD | CLONE_NEWPID | flags, NULL));
}

static void second_filter(void) {
    forbid(SYS_socket);
    forbid(SYS_rt_sigaction);
    fork_and_wait(NULL);
}

/* As a sandbox's launcher: the copy confines itself, and may then start a program. */
static void confine_copies(void) {
    static const int calls[] = {SYS_getpid, SYS_rt_sigaction, SYS_timer_create, SYS_socket};
    for (size_t i = 0; i < COUNT(calls); i++) {
        long child = by_system_call();
        if (child == 0) {
            forbid(calls[i]);
            fork_and_wait(NULL);
            if (calls[i] == SYS_timer_create || calls[i] == SYS_socket)
                execlp("awk", "awk", "BEGIN { exit 7 }", NULL);
            _exit(STATUS);
        }
        expect_status(child);
    }
}

static int confine_and_leave(void *call) {
    forbid((int)(long)call);
    return STATUS;
}

/* One page, with one below it that faults. */
static void filter_on_small_stack(void) {
    char *pages = mmap(NULL, 2 * 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(pages != MAP_FAILED && mprotect(pages, 4096, PROT_NONE) == 0);
    expect_status(clone(confine_and_leave, pages + 2 * 4096, SIGCHLD, (void *)SYS_socket));
}

static void signal_after_confined_vfork(void) {
    static _Alignas(16) char stack[1 << 16];
    expect_status(clone(confine_and_leave, stack + sizeof stack, SIGCHLD | CLONE_VM | CLONE_VFORK,
                        (void *)SYS_rt_sigaction));
    signal_after_fork();
}

static volatile int stopped, is_stopping, is_done;

static void wait_while_stopping(int number) {
    (void)number;
    __atomic_add_fetch(&stopped, 1, __ATOMIC_SEQ_CST);
    while (is_stopping)
        usleep(50);
    __atomic_sub_fetch(&stopped, 1, __ATOMIC_SEQ_CST);
}

static void *allocate_often(void *unused) {
    while (!is_done)
        free(escape(malloc(100000)));
    return unused;
}

static void *fork_often(void *unused) {
    while (!is_done)
        fork_and_wait(NULL);
    return unused;
}

/* As a collector does, with one thread that is mostly in malloc() and one mostly in fork(). */
static void stop_the_world(void) {
    signal(SIGUSR2, wait_while_stopping);
    pthread_t threads[] = {start_thread(allocate_often, NULL), start_thread(fork_often, NULL)};
    for (int round = 0; round < 100; round++) {
        is_stopping = 1;
        for (int i = 0; i < 2; i++) {
            pthread_kill(threads[i], SIGUSR2);
            do
                usleep(500);
            while (stopped <= i);
        }
        is_stopping = 0;
        while (stopped > 0)
            usleep(500);
    }
    is_done = 1;
    join_thread(threads[0]);
    join_thread(threads[1]);
}

int main(int argc, char **argv) {
    static const struct behaviour table[] = {{"signal-after-clone", signal_after_clone},
                                             {"signal-after-fork", signal_after_fork},
                                             {"tiny-stack", tiny_stack},
                                             {"die", die_while_copying},
                                             {"jump", jump_while_copying},
                                             {"early-thread", beside_early_thread},
                                             {"same-pid", same_pid},
                                             {"small-stack-filter", filter_on_small_stack},
                                             {"confined-vfork", signal_after_confined_vfork},
                                             {"stop-the-world", stop_the_world},
                                             {"signal-in-sandbox", signal_in_sandbox},
                                             {"second-filter", second_filter},
                                             {"confine-copies", confine_copies}};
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
