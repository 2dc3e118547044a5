/* Works, leaks and ends on command. Reads lines from stdin, and answers each with one line:
 *
 *   burn SECONDS      uses that much CPU time in last_work
 *   spin              answers, and then stays in last_work
 *   leak MIB          keeps small blocks in leak_small
 *   hoard MIB         keeps one block in leak_large; "release" frees it
 *   spread COUNT      keeps that many blocks of 16 KiB, each from a stack of its own
 *   flood             answers, and then goes on in leak_small until it has 256 MiB and is killed
 *   fork              a child answers with its pid and takes over; when it ends, we give its status
 *   nobody, chroot    give up root, or the file system
 *   confine           a call around which the library's threads end and start again
 *   hold-loader       another thread stays in a callback of dl_iterate_phdr()
 *   failed-exec       an exec that returns
 *   look              what it can see of itself
 *   segv, abort, kill, exit, _exit, quick_exit, pthread_exit, exec   end it, with no answer */
#include "common.h"

#include <fcntl.h>
#include <link.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>

#define STATUS 7

static double amount;
static void *hoarded;

FRAME static void last_work(void) {
    BURN(amount);
}

static void spin(void) {
    puts("spinning");
    amount = 60;
    last_work();
}

FRAME static void leak_small(void) {
    for (int i = 0; i < (int)amount * 256; i++)
        memset(escape(malloc(4096)), 1, 4096);
}

FRAME static void leak_large(void) {
    size_t size = (size_t)amount << 20;
    hoarded = memset(escape(malloc(size)), 1, size);
}

/* Two call sites, so that each bit of the path changes the stack. */
FRAME static void descend(int depth, unsigned path) {
    if (depth == 0)
        escape(malloc(16384));
    else if (path % 2)
        descend(depth - 1, path / 2), escape(NULL);
    else
        descend(depth - 1, path / 2), escape(&depth);
}

static void spread(void) {
    for (unsigned path = 0; path < (unsigned)amount; path++)
        descend(24, path);
}

static void release(void) {
    free(hoarded);
}

static void die_of_kill(void) {
    kill(getpid(), SIGKILL);
}

static void flood(void) {
    puts("flooding");
    amount = 1;
    for (int i = 0; i < 256; i++) {
        leak_small();
        usleep(8000);
    }
    die_of_kill();
}

static void hand_over(void) {
    int status;
    if (fork() == 0)
        printf("%d ", getpid());
    else if (wait(&status) > 0)
        printf("%d ", WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status));
}

static void become_nobody(void) {
    CHECK(setgid(65534) == 0 && setuid(65534) == 0);
}

static void change_root(void) {
    CHECK(chroot(".") == 0);
}

static void confine(void) {
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
}

static int stay_in_callback(struct dl_phdr_info *info, size_t size, void *unused) {
    (void)info, (void)size, (void)unused;
    return pause();
}

static void *walk_objects(void *unused) {
    dl_iterate_phdr(stay_in_callback, NULL);
    return unused;
}

static void hold_loader(void) {
    start_thread(walk_objects, NULL);
}

static void fail_to_exec(void) {
    CHECK(execl("/nonexistent", "none", NULL) < 0 && errno == ENOENT);
}

static void look(void) {
    sigset_t blocked, pending;
    CHECK(sigprocmask(SIG_BLOCK, NULL, &blocked) == 0 && sigpending(&pending) == 0);
    for (int number = 1; number < SIGSYS; number++) {
        struct sigaction action;
        CHECK(sigaction(number, NULL, &action) == 0);
        printf("%d%d%d ", sigismember(&blocked, number), sigismember(&pending, number),
               action.sa_handler == SIG_DFL);
    }
    for (int fd = 0; fd < 1024; fd++)
        if (fcntl(fd, F_GETFD) >= 0)
            printf("fd%d ", fd);
    char folder[4096];
    printf("%o %s ", umask(022), getcwd(folder, sizeof folder));
}

static void die_of_fault(void) {
    *(volatile int *)escape(NULL) = 1;
}

static void leave_by_exit(void) {
    exit(STATUS);
}

static void leave_at_once(void) {
    _exit(STATUS);
}

static void leave_quickly(void) {
    quick_exit(STATUS);
}

static void end_thread(void) {
    pthread_exit(NULL);
}

static void execute(void) {
    execle("/bin/sh", "sh", "-c", "exit 7", NULL, (char *[]){NULL});
}

int main(void) {
    static const struct behaviour commands[] = {
        {"burn", last_work},
        {"spin", spin},
        {"leak", leak_small},
        {"hoard", leak_large},
        {"release", release},
        {"spread", spread},
        {"flood", flood},
        {"fork", hand_over},
        {"nobody", become_nobody},
        {"chroot", change_root},
        {"confine", confine},
        {"hold-loader", hold_loader},
        {"failed-exec", fail_to_exec},
        {"look", look},
        {"segv", die_of_fault},
        {"abort", abort},
        {"kill", die_of_kill},
        {"exit", leave_by_exit},
        {"_exit", leave_at_once},
        {"quick_exit", leave_quickly},
        {"pthread_exit", end_thread},
        {"exec", execute},
    };
    setvbuf(stdin, NULL, _IONBF, 0);
    setlinebuf(stdout);
    for (char line[64]; fgets(line, sizeof line, stdin);) {
        const char *command = strtok(line, " \n"), *word = strtok(NULL, " \n");
        amount = word ? strtod(word, NULL) : 0;
        run_behaviour(commands, COUNT(commands), command);
        puts("done");
    }
    return 0;
}
