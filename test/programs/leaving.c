/* Forks, exits and changes privileges at awkward moments. usage: leaving BEHAVIOUR [ARGUMENT]
 *
 * Built with -DPLUGIN, it is a library whose constructor calls the program back. */
#include <dlfcn.h>
#include <link.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>

#include "common.h"

void act(void);

#ifdef PLUGIN
__attribute__((constructor)) static void construct(void) {
    act();
}
#else

#define STATUS 7

static const char *action, *plugin;

static void expect_status(pid_t child) {
    int status;
    CHECK(child > 0 && waitpid(child, &status, 0) == child);
    CHECK(WIFEXITED(status) && WEXITSTATUS(status) == STATUS);
}

static int leave_at_once(void *unused) {
    (void)unused;
    _exit(STATUS);
}

static void exit_inline(void) {
#ifdef __x86_64__
    __asm__ volatile("syscall" : : "a"(SYS_exit), "D"(STATUS));
#else
    __asm__ volatile("mov x8, %0; mov x0, %1; svc 0" : : "i"(SYS_exit), "i"(STATUS));
#endif
}

static bool is(const char *name) {
    return strcmp(action, name) == 0;
}

static void make_child(void) {
    static _Alignas(16) char stack[1 << 16];
    pid_t child;
    if (is("clone"))
        child = clone(leave_at_once, stack + sizeof stack, SIGCHLD, NULL);
    else if (is("vfork"))
        child = vfork(); /* NOLINT(clang-analyzer-security.insecureAPI.vfork) */
    else
        child = is("_Fork") ? _Fork() : fork();
    if (child == 0)
        _exit(STATUS);
    expect_status(child);
}

void act(void) {
    if (is("_exit"))
        _exit(STATUS);
    else if (is("chroot"))
        _exit(chroot("/no/such/folder") < 0 ? STATUS : 1);
    else if (is("exit"))
        exit(STATUS);
    else if (is("quick_exit"))
        quick_exit(STATUS);
    else if (is("exec"))
        execl("/bin/sh", "sh", "-c", "exit 7", NULL);
    else if (is("failed-exec"))
        CHECK(execl("/no/such/program", "none", NULL) < 0 && errno == ENOENT);
    else if (is("dlopen"))
        CHECK(dlopen("libresolv.so.2", RTLD_NOW));
    else if (is("prctl"))
        CHECK(prctl(PR_SET_KEEPCAPS, 1, 0, 0, 0) == 0);
    else if (is("setuid"))
        CHECK(syscall(SYS_setuid, getuid()) == 0);
    else
        make_child();
}

/* The test may send a request now, which is then under way when the program acts. */
static void announce(void) {
    CHECK(write(STDOUT_FILENO, "ready\n", 6) == 6);
    usleep(300000);
}

static int act_in_callback(struct dl_phdr_info *info, size_t size, void *unused) {
    (void)info, (void)size, (void)unused;
    announce();
    act();
    return 1;
}

static void in_callback(void) {
    dl_iterate_phdr(act_in_callback, NULL);
}

static int stay_in_callback(struct dl_phdr_info *info, size_t size, void *unused) {
    (void)info, (void)size, (void)unused;
    return pause();
}

static void *hold_loader(void *unused) {
    dl_iterate_phdr(stay_in_callback, NULL);
    return unused;
}

static void beside_callback(void) {
    start_thread(hold_loader, NULL);
    announce();
    act();
}

static void in_constructor(void) {
    announce();
    CHECK(dlopen(plugin, RTLD_NOW));
}

static void in_fork_handlers(void) {
    announce();
    pthread_atfork(act, act, act);
    pid_t child = fork();
    if (child == 0)
        _exit(STATUS);
    expect_status(child);
}

static volatile sig_atomic_t alarms;

static void set_alarm(void) {
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value = {0, 1000}}, NULL);
}

static void on_alarm(int number) {
    (void)number;
    act();
    if (++alarms < 50)
        set_alarm();
}

static void over_malloc(void) {
    static void *blocks[4096];
    announce();
    signal(SIGALRM, on_alarm);
    set_alarm();
    for (unsigned random = 1; alarms < 50;) {
        random = random * 1103515245 + 12345;
        void **block = &blocks[(random >> 8) % COUNT(blocks)];
        free(*block);
        *block = malloc((random >> 12) % 60000 + 1);
    }
}

static volatile sig_atomic_t is_unlock_awaited;

/* For long enough that another thread, which wants the same lock, comes to wait for it. */
static void linger_and_act(int number) {
    (void)number;
    for (clock_t end = clock() + 3 * CLOCKS_PER_SEC / 2; clock() < end;)
        continue;
    act();
}

SEES_THE_LIBRARYS_CALLS;

/* An allocator that locks through libc calls this one. */
int pthread_mutex_unlock(pthread_mutex_t *mutex) {
    static int (*unlock)(pthread_mutex_t *);
    if (is_unlock_awaited && gettid() == getpid())
        raise(SIGALRM);
    unlock = unlock ?: dlsym(RTLD_NEXT, "pthread_mutex_unlock");
    return unlock(mutex);
}

static void over_locked_malloc(void) {
    static void *volatile block;
    signal(SIGALRM, linger_and_act);
    for (size_t i = 0; i < 100000; i++)
        block = malloc(16);
    announce();
    is_unlock_awaited = true;
    for (size_t i = 0; i < 100000 && block; i++)
        block = malloc(16);
    raise(SIGALRM);
}

static void start_worker(int number) {
    (void)number;
    if (fork() == 0) {
        printf("worker %d\n", getpid());
        fflush(stdout);
        _exit(getchar() != EOF);
    }
}

/* As a master that replaces a worker in its handler of SIGCHLD. */
static void worker_from_handler(void) {
    sigset_t alarm, none;
    sigemptyset(&none);
    sigemptyset(&alarm);
    sigaddset(&alarm, SIGALRM);
    sigprocmask(SIG_BLOCK, &alarm, NULL);
    signal(SIGALRM, start_worker);
    set_alarm();
    sigsuspend(&none);
    wait(NULL);
}

static void inline_in_main(void) {
    announce();
    exit_inline();
}

static void *exit_inline_later(void *unused) {
    inline_in_main();
    return unused;
}

static void *return_later(void *unused) {
    announce();
    return unused;
}

static void inline_after_main(void) {
    start_thread(exit_inline_later, NULL);
    pthread_exit(NULL);
}

static void return_after_inline(void) {
    start_thread(return_later, NULL);
    exit_inline();
}

static void *exit_inline_now(void *unused) {
    exit_inline();
    return unused;
}

static void main_after_inline(void) {
    join_thread(start_thread(exit_inline_now, NULL));
    announce();
    pthread_exit(NULL);
}

static void inline_in_child(void) {
    pid_t child = fork();
    if (child == 0)
        inline_in_main();
    expect_status(child);
}

static void inline_after_input(void) {
    announce();
    while (getchar() != EOF)
        continue;
    exit_inline();
}

static FRAME void burn_first(void) {
    BURN(0.05);
}

int main(int argc, char **argv) {
    static const struct behaviour table[] = {
        {"in-callback", in_callback},
        {"beside-callback", beside_callback},
        {"in-constructor", in_constructor},
        {"in-fork-handlers", in_fork_handlers},
        {"over-malloc", over_malloc},
        {"over-locked-malloc", over_locked_malloc},
        {"worker-from-handler", worker_from_handler},
        {"inline-in-main", inline_in_main},
        {"inline-in-child", inline_in_child},
        {"inline-after-main", inline_after_main},
        {"inline-after-input", inline_after_input},
        {"main-after-inline", main_after_inline},
        {"return-after-inline", return_after_inline},
    };
    action = argc > 2 ? argv[2] : "";
    plugin = argc > 3 ? argv[3] : "";
    burn_first();
    run_behaviour(table, COUNT(table), argv[1]);
    return 0;
}
#endif
