/* Installs a seccomp filter, says "ready", and works on after a line of input.
 * Usage: filters ACTION CALL, where ACTION is kill, kill-all-threads, fail or notify;
 * or: filters only-its-own, which allows no call but those that it makes itself;
 * or: filters no-counter, which makes reading the processor's counter a fault. */
#include "common.h"

#include <dlfcn.h>
#include <seccomp.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/prctl.h>
#include <sys/wait.h>

static void forbid(const char *action, const char *call) {
    scmp_filter_ctx rules = seccomp_init(SCMP_ACT_ALLOW);
    uint32_t verdict = strcmp(action, "fail") == 0     ? SCMP_ACT_ERRNO(EPERM)
                       : strcmp(action, "notify") == 0 ? SCMP_ACT_NOTIFY
                                                       : SCMP_ACT_KILL_PROCESS;
    bool all_threads = strcmp(action, "kill-all-threads") == 0;
    CHECK(seccomp_attr_set(rules, SCMP_FLTATR_CTL_TSYNC, all_threads) == 0);
    CHECK(seccomp_rule_add(rules, verdict, seccomp_syscall_resolve_name(call), 0) == 0);
    CHECK(seccomp_load(rules) == 0);
}

static void allow_only_its_own(void) {
    static const char *const calls[] = {"read",   "write",     "sigaltstack",     "rt_sigaction",
                                        "clone",  "wait4",     "set_robust_list", "clock_gettime",
                                        "execve", "exit_group"};
    scmp_filter_ctx rules = seccomp_init(SCMP_ACT_KILL_PROCESS);
    for (size_t i = 0; i < COUNT(calls); i++)
        CHECK(seccomp_rule_add(rules, SCMP_ACT_ALLOW, seccomp_syscall_resolve_name(calls[i]), 0) ==
              0);
    CHECK(seccomp_load(rules) == 0);
}

/* Each of these goes through an interposer. */
static void work(void) {
    static char stack[1 << 16];
    CHECK(sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL) == 0);
    CHECK(signal(SIGPROF, SIG_DFL) == SIG_IGN);
    CHECK(dlsym(RTLD_NEXT, "free"));
    CHECK(execl("/", "/", NULL) < 0);
    int status;
    if (fork() == 0)
        _exit(0);
    CHECK(wait(&status) > 0 && status == 0);
    BURN(0.05);
    /* More than a process gets before the built-in allocator starts. */
    if (getenv("ALLOCATE"))
        CHECK(escape(malloc(900000)));
}

int main(int argc, char **argv) {
    signal(SIGPROF, SIG_IGN);
    signal(SIGUSR2, SIG_IGN);
    BURN(0.05);
    if (argc == 3)
        forbid(argv[1], argv[2]);
    else if (strcmp(argv[1], "no-counter") == 0)
        CHECK(prctl(PR_SET_TSC, PR_TSC_SIGSEGV) == 0);
    else
        allow_only_its_own();
    char line;
    CHECK(write(STDOUT_FILENO, "ready\n", 6) == 6 && read(STDIN_FILENO, &line, 1) == 1);
    work();
    CHECK(write(STDOUT_FILENO, "done\n", 5) == 5);
}
