/* Programs that fork, execute and end at bad moments. */
#include "awkward.h"

#include <spawn.h>
#include <sys/mman.h>
#include <sys/resource.h>

static void *fork_repeatedly(void *unused) {
    FOR_SECONDS(1) {
        work();
        pid_t child = must_fork();
        if (child == 0) {
            work();
            exit(7);
        }
        CHECK(status_of(child) == W_EXITCODE(7, 0));
    }
    return unused;
}

static void fork_from_threads(void) {
    pthread_t allocator = start_thread(work_a_while, NULL);
    on_threads(3, fork_repeatedly);
    join_thread(allocator);
}

/* The kernel starts a fork again when a signal arrives, so a long one may never finish. */
static void fork_huge(void) {
    const size_t size = (size_t)4 << 30;
    char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    CHECK(memory != MAP_FAILED);
    /* Reading fills the page tables, which are what a fork copies, and takes no memory. */
    madvise(memory, size, MADV_NOHUGEPAGE);
    memory[0] = 1;
    if (madvise(memory, size, MADV_POPULATE_READ) != 0)
        for (size_t at = 0; at < size; at += 4096)
            (void)*(volatile char *)&memory[at];
    for (int i = 0; i < 5; i++) {
        pid_t child = must_fork();
        if (child == 0)
            _exit(0);
        CHECK(status_of(child) == 0);
    }
    munmap(memory, size);
}

static char *const exit_three[] = {"/bin/sh", "-c", "exit 3", NULL};

FRAME static pid_t vfork_and_exec(void) {
    pid_t child = vfork();
    if (child == 0) {
        /* As Python's subprocess does. This must not change the parent, whose memory it shares. */
        signal(SIGPROF, SIG_IGN); // NOLINT(clang-analyzer-unix.Vfork)
        execv(exit_three[0], exit_three);
        _exit(1);
    }
    return child;
}

static void *spawn_repeatedly(void *unused) {
    FOR_SECONDS(1) {
        pid_t child;
        work();
        CHECK(status_of(vfork_and_exec()) == W_EXITCODE(3, 0));
        CHECK(posix_spawn(&child, exit_three[0], NULL, NULL, exit_three, environ) == 0);
        CHECK(status_of(child) == W_EXITCODE(3, 0));
        CHECK(system("exit 3") == W_EXITCODE(3, 0));
        FILE *pipe = popen("echo x", "re");
        CHECK(pipe && fgetc(pipe) == 'x' && pclose(pipe) == 0);
    }
    return unused;
}

static void spawn(void) {
    on_threads(2, spawn_repeatedly);
    printf("SIGPROF is at its default: %d\n", signal(SIGPROF, SIG_DFL) == SIG_DFL);
}

/* A timer or a pending SIGPROF that survived the exec would kill the new program. */
static void exec_without_preload(void) {
    work_a_while(NULL);
    char *const argv[] = {"/usr/bin/awk",
                          "/^Sig(Pnd|Blk|Ign)|^Threads/ { print } END { while (++i < 3e6); }",
                          "/proc/self/status", NULL};
    execve(argv[0], argv, (char *const[]){NULL});
    CHECK(!"exec");
}

static void exec_with_signals_set(void) {
    sigset_t all;
    sigfillset(&all);
    CHECK(sigprocmask(SIG_SETMASK, &all, NULL) == 0 && signal(SIGPROF, SIG_IGN) != SIG_ERR);
    exec_without_preload();
}

static void exec_fails(void) {
    FOR_SECONDS(0.5) {
        CHECK(execlp("no-such-program", "no-such-program", NULL) < 0 && errno == ENOENT);
        work();
    }
}

static void *exit_after_work(void *unused) {
    work_a_while(unused);
    printf("still in the buffer");
    exit(5);
}

static void exit_from_thread(void) {
    start_thread(exit_after_work, NULL);
    for (;;)
        work();
}

static void crash(void) {
    CHECK(setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0}) == 0);
    work_a_while(NULL);
    *(volatile char *)escape(NULL) = 0;
}

static void say_goodbye(void) {
    puts("atexit ran");
}

static void *outlive_main(void *unused) {
    work_a_while(unused);
    puts("the last thread ends");
    return NULL;
}

static void main_exits_first(void) {
    atexit(say_goodbye);
    start_thread(outlive_main, NULL);
    pthread_exit(NULL);
}

AWKWARD_MAIN({"fork-from-threads", fork_from_threads}, {"fork-huge", fork_huge}, {"spawn", spawn},
             {"exec-without-preload", exec_without_preload},
             {"exec-with-signals-set", exec_with_signals_set}, {"exec-fails", exec_fails},
             {"exit-from-thread", exit_from_thread}, {"crash", crash},
             {"main-exits-first", main_exits_first})
