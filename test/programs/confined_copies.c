/* As copies.c, where the program or its copy enters a sandbox. usage: confined_copies BEHAVIOUR */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "copies.h"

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

int main(int argc, char **argv) {
    static const struct behaviour table[] = {{"same-pid", same_pid},
                                             {"small-stack-filter", filter_on_small_stack},
                                             {"confined-vfork", signal_after_confined_vfork},
                                             {"signal-in-sandbox", signal_in_sandbox},
                                             {"second-filter", second_filter},
                                             {"confine-copies", confine_copies}};
    return run_and_print_mask(table, COUNT(table), argc, argv);
}
