/* Programs that confine themselves. */
#include "awkward.h"

#include <linux/landlock.h>
#include <seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

/* Loads a filter that gives `action` to the calls named, and `otherwise` to the rest. */
static void filter(uint32_t otherwise, uint32_t action, const char *const *calls, int all_threads) {
    BURN(0.2);
    scmp_filter_ctx rules = seccomp_init(otherwise);
    CHECK(rules && seccomp_attr_set(rules, SCMP_FLTATR_CTL_TSYNC, all_threads) == 0);
    for (; *calls; calls++)
        CHECK(seccomp_rule_add(rules, action, seccomp_syscall_resolve_name(*calls), 0) == 0);
    CHECK(seccomp_load(rules) == 0);
    work_a_while(NULL);
}

static void forbid_a_few(void) {
    const char *const calls[] = {"execve", "ptrace", "mount", NULL};
    filter(SCMP_ACT_ALLOW, SCMP_ACT_KILL_PROCESS, calls, 0);
}

static void forbid_the_network(void) {
    const char *const calls[] = {"socket", "bind", "listen", "accept", "accept4", NULL};
    filter(SCMP_ACT_ALLOW, SCMP_ACT_KILL_PROCESS, calls, 1);
}

/* What this program and an allocator need: no signal handler, timer or thread. */
static void allow_a_few(void) {
    const char *const calls[] = {"read",  "write",      "poll",       "ppoll",         "brk",
                                 "mmap",  "munmap",     "mremap",     "mprotect",      "futex",
                                 "fstat", "newfstatat", "exit_group", "clock_gettime", NULL};
    filter(SCMP_ACT_KILL_PROCESS, SCMP_ACT_ALLOW, calls, 1);
}

/* Only the calls that this program makes with glibc's allocator. Another allocator might give the
 * blocks back to the kernel in another way, or wait for a lock. */
static void allow_only_its_own(void) {
    const char *const calls[] = {"write",      "poll",          "ppoll", "brk",
                                 "mmap",       "munmap",        "fstat", "newfstatat",
                                 "exit_group", "clock_gettime", NULL};
    filter(SCMP_ACT_KILL_PROCESS, SCMP_ACT_ALLOW, calls, 1);
    for (size_t size = 1 << 12; size <= 64 << 20; size *= 2) {
        char *block = escape(malloc(size));
        CHECK(block);
        free(escape(memset(block, 1, size)));
    }
}

/* What fork() needs, which is nothing that has to do with signals. */
static void allow_fork(void) {
    const char *const calls[] = {
        "write",      "poll",       "ppoll",         "brk",   "mmap",  "munmap",          "fstat",
        "newfstatat", "exit_group", "clock_gettime", "clone", "wait4", "set_robust_list", NULL};
    filter(SCMP_ACT_KILL_PROCESS, SCMP_ACT_ALLOW, calls, 1);
    int status;
    pid_t child = fork();
    if (child == 0)
        _exit(escape(malloc(100)) ? 0 : 1);
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}

static void landlock(void) {
    struct landlock_ruleset_attr no_files = {
        LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_READ_DIR | LANDLOCK_ACCESS_FS_WRITE_FILE};
    BURN(0.2);
    long rules = syscall(SYS_landlock_create_ruleset, &no_files, sizeof(no_files), 0);
    if (rules < 0) {
        CHECK(errno == ENOSYS || errno == EOPNOTSUPP);
        puts("this kernel has no Landlock");
        return;
    }
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    CHECK(syscall(SYS_landlock_restrict_self, rules, 0) == 0);
    CHECK(open(arguments[0], O_RDONLY) < 0 && errno == EACCES);
    work_a_while(NULL);
}

AWKWARD_MAIN({"forbid-a-few", forbid_a_few}, {"forbid-the-network", forbid_the_network},
             {"allow-a-few", allow_a_few}, {"allow-only-its-own", allow_only_its_own},
             {"allow-fork", allow_fork}, {"landlock", landlock})
