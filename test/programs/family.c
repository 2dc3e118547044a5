/* A process tree that grows on command. Reads lines from stdin, and answers each with one line:
 *
 *   fork ROLE     the pid of a forked child
 *   spawn ROLE    the pid of a child that runs this program afresh
 *   daemonize     the pid of a child that reads on, while this process exits
 *   exec          the pid, from the new program
 *   socket        the name of the tree's socket
 *   exit, crash   no answer
 *
 * Roles: idle, busy (a part of a core, and 32 MiB), parent (idle, with a busy child),
 * plugin (busy in ./libplugin.so, as user 65534). */
#include "common.h"

#include <dlfcn.h>
#include <signal.h>
#include <spawn.h>
#include <sys/prctl.h>

FRAME static void child_hoards(void) {
    CHECK(escape(malloc(32 << 20)));
}

FRAME static void child_works(void) {
    BURN(0.01);
}

static void play(const char *role) {
    void (*work)(void) = child_works;
    if (strcmp(role, "idle") == 0 || (strcmp(role, "parent") == 0 && fork() > 0))
        for (;;)
            pause();
    if (strcmp(role, "plugin") == 0) {
        usleep(300000);
        CHECK(geteuid() != 0 || setuid(65534) == 0);
        CHECK((work = dlsym(dlopen("./libplugin.so", RTLD_NOW), "plugin_works")));
    }
    prctl(PR_SET_NAME, "worker");
    child_hoards();
    for (;; usleep(20000))
        work();
}

static pid_t obey(const char *line, char *self) {
    char role[16];
    pid_t pid = getpid();
    if (sscanf(line, "fork %15s", role) == 1) {
        if ((pid = fork()) == 0)
            play(role);
    } else if (sscanf(line, "spawn %15s", role) == 1) {
        CHECK(posix_spawn(&pid, self, NULL, NULL, (char *[]){self, role, NULL}, environ) == 0);
    } else if (strcmp(line, "daemonize\n") == 0) {
        if (fork() > 0)
            exit(0);
        pid = getpid();
    } else if (strcmp(line, "exec\n") == 0) {
        CHECK(execl(self, self, "again", NULL) == 0);
    } else if (strcmp(line, "crash\n") == 0) {
        raise(SIGKILL);
    } else {
        CHECK(strcmp(line, "exit\n") == 0);
        exit(0);
    }
    return pid;
}

int main(int argc, char **argv) {
    setvbuf(stdin, NULL, _IONBF, 0);
    setvbuf(stdout, NULL, _IOLBF, 0);
    signal(SIGCHLD, SIG_IGN);
    if (argc > 1 && strcmp(argv[1], "again") == 0)
        printf("%d\n", getpid());
    else if (argc > 1)
        play(argv[1]);
    for (char line[64]; fgets(line, sizeof(line), stdin);) {
        if (strcmp(line, "socket\n") == 0)
            printf("profhttp/%.16s\n", getenv("PROFHTTP_TREE") + 16);
        else
            printf("%d\n", obey(line, argv[0]));
    }
}
