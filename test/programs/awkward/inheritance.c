/* Starts a child in every way. Each prints the signals that it has blocked, ignored and pending. */
#include "awkward.h"

#include <spawn.h>
#include <sys/syscall.h>
#include <wordexp.h>

/* The last eight digits are the signals up to 32. glibc treats 33 as it likes once it has threads.
 */
#define SCRIPT "s/^\\(SigBlk\\|SigIgn\\|SigPnd\\).*\\(.\\{8\\}\\)$/\\1 \\2/p"
#define COMMAND "exec sed -n '" SCRIPT "' /proc/self/status"

static char *child[] = {"/bin/sed", "-n", SCRIPT, "/proc/self/status", NULL};

static void announce(const char *way) {
    puts(way);
    fflush(stdout);
    BURN(0.015);
}

static void spawn(const char *way, const posix_spawnattr_t *attributes) {
    pid_t pid;
    announce(way);
    CHECK(posix_spawnp(&pid, "sed", NULL, attributes, child, environ) == 0 && status_of(pid) == 0);
}

static void start_in_every_way(void) {
    /* The child is to show what it was given, not what a library of its own made of that. */
    unsetenv("LD_PRELOAD");

    pid_t pid = must_fork();
    if (pid == 0) {
        announce("fork");
        _exit(execv(child[0], child));
    }
    CHECK(status_of(pid) == 0);

    pid = must_fork();
    if (pid == 0) {
        announce("system call");
        _exit((int)syscall(SYS_execve, child[0], child, environ));
    }
    CHECK(status_of(pid) == 0);

    announce("vfork");
    pid = vfork(); // NOLINT(clang-analyzer-security.insecureAPI.vfork)
    if (pid == 0) {
        execv(child[0], child);
        _exit(1);
    }
    CHECK(status_of(pid) == 0);

    posix_spawnattr_t attributes;
    sigset_t one;
    sigemptyset(&one);
    sigaddset(&one, SIGUSR2);
    CHECK(posix_spawnattr_init(&attributes) == 0);
    CHECK(posix_spawnattr_setsigdefault(&attributes, &one) == 0);
    CHECK(posix_spawnattr_setsigmask(&attributes, &one) == 0);
    CHECK(!posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK));
    spawn("spawn", NULL);
    spawn("spawn with attributes", &attributes);

    announce("system");
    CHECK(system(COMMAND) == 0);

    announce("popen");
    CHECK(pclose(popen(COMMAND, "w")) == 0);

    announce("wordexp");
    wordexp_t words;
    CHECK(wordexp("\"$(" COMMAND ")\"", &words, 0) == 0 && words.we_wordc == 1);
    puts(words.we_wordv[0]);

    announce("exec, after one that fails");
    CHECK(execv("/", child) < 0);
    execv(child[0], child);
}

static void ignore_and_block(void) {
    sigset_t one;
    sigemptyset(&one);
    sigaddset(&one, SIGPROF);
    CHECK(sigprocmask(SIG_BLOCK, &one, NULL) == 0);
    signal(SIGPROF, SIG_IGN);
    signal(SIGUSR2, SIG_IGN);
    start_in_every_way();
}

static void block_all(void) {
    sigset_t all;
    sigfillset(&all);
    CHECK(sigprocmask(SIG_BLOCK, &all, NULL) == 0);
    start_in_every_way();
}

AWKWARD_MAIN({"defaults", start_in_every_way}, {"ignore-and-block", ignore_and_block},
             {"block-all", block_all})
