/* Things that happen in the middle of a prctl(), while our threads are paused for it. With
 * -DPRELOAD this is the wrapper that lets them happen just then. */
#include <dlfcn.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "common.h"

int prctl(int option, long a, long b, long c, long d);

#ifdef PRELOAD
extern void (*_Atomic mid_call)(void);

int prctl(int option, long a, long b, long c, long d) {
    void (*action)(void) = atomic_exchange(&mid_call, NULL);
    if (action)
        action();
    return ((__typeof__(prctl) *)dlsym(RTLD_NEXT, "prctl"))(option, a, b, c, d);
}

/* As when a directory server is slow. */
int initgroups(const char *name, gid_t group) {
    (void)name, (void)group;
    atomic_exchange(&mid_call, NULL)();
    return 0;
}
#else
#include <grp.h>
#include <linux/prctl.h>

void (*_Atomic mid_call)(void);
static atomic_bool is_inside, is_done;
static volatile pid_t child = -1;

/* If the word at this offset of the call's description has that value. */
static void kill_if(unsigned offset, unsigned value) {
    struct sock_filter code[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offset),
                                 BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, 0, 1),
                                 BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
                                 BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    struct sock_fprog filter = {COUNT(code), code};
    CHECK(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC, &filter) == 0);
}

static void kill_for(unsigned number) {
    kill_if(offsetof(struct seccomp_data, nr), number);
}

static void kill_for_masks(void) {
    kill_for(SYS_rt_sigprocmask);
}

static void kill_for_dumpable(void) {
    kill_if(offsetof(struct seccomp_data, args[0]), PR_SET_DUMPABLE);
}

static void linger(void) {
    is_inside = true;
    usleep(300000);
}

/* For longer than the thread with the filter would wait. */
static void linger_until_done(void) {
    is_inside = true;
    while (!is_done)
        usleep(1000);
}

static void *keep_capabilities(void *has_returned) {
    CHECK(prctl(PR_SET_KEEPCAPS, 1, 0, 0, 0) == 0);
    *(atomic_bool *)has_returned = true;
    for (;;)
        pause();
}

static void filter_all_threads(void (*action)(void), void (*filter)(void)) {
    static atomic_bool has_returned;
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    mid_call = action;
    start_thread(keep_capabilities, &has_returned);
    while (!is_inside)
        usleep(1000);
    filter();
    is_done = true;
    while (!has_returned)
        usleep(1000);
}

static void *keep_calling(void *unused) {
    for (;;)
        CHECK(prctl(PR_SET_KEEPCAPS, 1, 0, 0, 0) == 0);
    return unused;
}

static void filter_busy_threads(void) {
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    for (int i = 0; i < 4; i++)
        start_thread(keep_calling, NULL);
    usleep(50000);
    kill_for(SYS_rt_sigprocmask);
    usleep(100000);
}

static void *look_up_groups(void *unused) {
    initgroups("nobody", 0);
    return unused;
}

static void filter_beside_slow_call(void) {
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    mid_call = linger_until_done;
    start_thread(look_up_groups, NULL);
    while (!is_inside)
        usleep(1000);
    double start = seconds_of(CLOCK_MONOTONIC);
    kill_for_masks();
    CHECK(seconds_of(CLOCK_MONOTONIC) - start < 0.95);
}

static pthread_barrier_t together;

static void *filter_together(void *unused) {
    pthread_barrier_wait(&together);
    kill_for(SYS_sigaltstack);
    return unused;
}

static void filter_twice(void) {
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    pthread_barrier_init(&together, NULL, 2);
    pthread_t other = start_thread(filter_together, NULL);
    filter_together(NULL);
    join_thread(other);
}

static void fork_here(int number) {
    (void)number;
    child = fork();
}

static void take_signal(void) {
    raise(SIGUSR1);
}

static void fork_in_handler(void) {
    signal(SIGUSR1, fork_here);
    mid_call = take_signal;
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    if (child != 0) {
        CHECK(waitpid(child, NULL, 0) == child);
        return;
    }
    printf("child %d\n", getpid());
    fflush(stdout);
    _exit(getchar() != EOF);
}

static void filter_early(int argc, char **argv) {
    if (argc == 2 && strcmp(argv[1], "early-filter") == 0) {
        CHECK(syscall(SYS_prctl, PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L) == 0);
        kill_for(SYS_mprotect);
    }
}

__attribute__((used, section(".preinit_array"))) static void (*early)(int, char **) = filter_early;

/* The library would like to call libc's instead. */
int close(int fd) {
    return (int)syscall(SYS_close, fd);
}

int main(int argc, char **argv) {
    CHECK(argc == 2);
    if (strcmp(argv[1], "filter") == 0)
        filter_all_threads(linger, kill_for_masks);
    if (strcmp(argv[1], "filter-and-wait") == 0)
        filter_all_threads(linger_until_done, kill_for_masks);
    if (strcmp(argv[1], "filter-busy") == 0)
        filter_busy_threads();
    if (strcmp(argv[1], "filter-twice") == 0)
        filter_twice();
    if (strcmp(argv[1], "filter-prctl") == 0)
        filter_all_threads(linger_until_done, kill_for_dumpable);
    if (strcmp(argv[1], "slow-call") == 0)
        filter_beside_slow_call();
    if (strcmp(argv[1], "fork") == 0)
        fork_in_handler();
    _exit(write(1, "done\n", 5) != 5);
}
#endif
