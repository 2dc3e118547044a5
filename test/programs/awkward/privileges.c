/* Programs that give up privileges, or move to other namespaces. */
#include "awkward.h"

#include <grp.h>
#include <linux/capability.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

enum {
    NOBODY = 65534
};

static void set_capabilities(unsigned mask) {
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
    struct __user_cap_data_struct data[2] = {{.effective = mask, .permitted = mask}};
    CHECK(syscall(SYS_capset, &header, data) == 0);
}

static void become_nobody(void) {
    BURN(0.2);
    CHECK(setgroups(0, NULL) == 0 && setgid(NOBODY) == 0 && setuid(NOBODY) == 0);
    work_a_while(NULL);
}

/* glibc aborts if setresgid works on this thread and fails on one that lacks the capability. */
static void as_setpriv(void) {
    BURN(0.2);
    CHECK(prctl(PR_SET_KEEPCAPS, 1) == 0 && setresuid(NOBODY, NOBODY, NOBODY) == 0);
    set_capabilities(1 << CAP_SETGID);
    CHECK(setresgid(NOBODY, NOBODY, NOBODY) == 0 && setgroups(0, NULL) == 0);
    set_capabilities(0);
    work_a_while(NULL);
}

static void drop_capabilities(void) {
    BURN(0.2);
    for (int capability = 0; prctl(PR_CAPBSET_DROP, capability) == 0; capability++)
        continue;
    set_capabilities(0);
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    work_a_while(NULL);
}

static void not_dumpable(void) {
    CHECK(prctl(PR_SET_DUMPABLE, 0) == 0);
    work_a_while(NULL);
    printf("dumpable: %d\n", prctl(PR_GET_DUMPABLE));
}

static void change_root(void) {
    BURN(0.2);
    CHECK(mkdir("empty", 0755) == 0 && chroot("empty") == 0 && chdir("/") == 0);
    work_a_while(NULL);
}

static void new_user_namespace(void) {
    BURN(0.2);
    pid_t child = must_fork();
    CHECK(unshare(CLONE_NEWUSER) == 0);
    if (child == 0)
        _exit(0);
    CHECK(status_of(child) == 0);
    work_a_while(NULL);
}

/* Both kinds of setns refuse a process with threads. */
static void enter_namespaces(void) {
    pid_t child = must_fork();
    if (child == 0) {
        CHECK(unshare(CLONE_NEWUSER | CLONE_NEWNS) == 0);
        raise(SIGSTOP);
        _exit(0);
    }
    int status;
    CHECK(waitpid(child, &status, WUNTRACED) == child && WIFSTOPPED(status));
    const char *kinds[] = {"user", "mnt"};
    for (size_t i = 0; i < COUNT(kinds); i++) {
        char path[64];
        snprintf(path, sizeof(path), "/proc/%d/ns/%s", child, kinds[i]);
        CHECK(setns(open(path, O_RDONLY), 0) == 0);
    }
    kill(child, SIGKILL);
    status_of(child);
    work_a_while(NULL);
}

/* After this the kernel lets the process start no more threads. */
static void new_pid_namespace(void) {
    CHECK(unshare(CLONE_NEWUSER | CLONE_NEWPID) == 0);
    pid_t child = must_fork();
    if (child == 0) {
        work_a_while(NULL);
        _exit(getpid());
    }
    printf("the child's pid was %d\n", WEXITSTATUS(status_of(child)));
    exit(0);
}

AWKWARD_MAIN({"setuid", become_nobody}, {"setpriv", as_setpriv},
             {"drop-capabilities", drop_capabilities}, {"not-dumpable", not_dumpable},
             {"chroot", change_root}, {"unshare", new_user_namespace}, {"setns", enter_namespaces},
             {"pid-namespace", new_pid_namespace})
