/* A program copies itself, once its input has a line. usage: copies BEHAVIOUR
 *
 * Built with -DINTERPOSER, it is a library that finds the real lock only in its constructor. With
 * -DSIGNALLER, it is one that sends a signal at the last moment before _Fork() makes its copy. */
#include <dlfcn.h>
#include <setjmp.h>

#include "copies.h"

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

/* It interrupts nothing but the copying, so it may allocate. */
static void allocate_and_leave(int number) {
    (void)number;
    _exit(escape(malloc(500000)) ? STATUS : 1);
}

static void signal_after_clone(void) {
    stop_new_children(by_system_call, allocate_and_leave);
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

static void beside_early_thread(void) {
    clone_when_ready((void *)2);
    join_thread(early_thread);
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
    pthread_barrier_wait(&both_ready);
    while (!is_done)
        free(escape(malloc(300000)));
    return unused;
}

static pthread_t world[3];

/* As a collector does, with one thread that is mostly in malloc() and one mostly in fork(). */
static void *collect(void *unused) {
    pthread_barrier_wait(&both_ready);
    for (int round = 0; round < 100; round++) {
        is_stopping = 1;
        for (int i = 0; i < 2; i++) {
            pthread_kill(world[i], SIGUSR2);
            do
                usleep(500);
            while (stopped <= i);
        }
        is_stopping = 0;
        while (stopped > 0)
            usleep(500);
    }
    is_done = 1;
    return unused;
}

static void start_world(void) {
    signal(SIGUSR2, wait_while_stopping);
    pthread_barrier_init(&both_ready, NULL, 3);
    world[0] = start_thread(allocate_often, NULL);
    world[1] = pthread_self();
    world[2] = start_thread(collect, NULL);
}

static void fork_in_world(void) {
    pthread_barrier_wait(&both_ready);
    while (!is_done)
        fork_and_wait(NULL);
    join_thread(world[0]);
    join_thread(world[2]);
}

static void stop_the_world(void) {
    start_world();
    fork_in_world();
}

/* Like threads from a library's constructor, these start before any preloaded library has. */
static void start_early(int argc, char **argv) {
    if (argc == 2 && strcmp(argv[1], "stop-early-world") == 0)
        start_world();
    if (argc == 2 && strcmp(argv[1], "early-thread") == 0) {
        pthread_barrier_init(&both_ready, NULL, 2);
        early_thread = start_thread(clone_when_ready, (void *)1);
    }
}
__attribute__((section(".preinit_array"), used)) static void (*early)(int, char **) = start_early;

int main(int argc, char **argv) {
    static const struct behaviour table[] = {{"signal-after-clone", signal_after_clone},
                                             {"signal-after-fork", signal_after_fork},
                                             {"tiny-stack", tiny_stack},
                                             {"die", die_while_copying},
                                             {"jump", jump_while_copying},
                                             {"early-thread", beside_early_thread},
                                             {"stop-the-world", stop_the_world},
                                             {"stop-early-world", fork_in_world}};
    return run_and_print_mask(table, COUNT(table), argc, argv);
}
#endif
