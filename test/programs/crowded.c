/* Starts children or threads that stay, until it has enough or is refused, and prints their number.
 * usage: crowded HOW COUNT. It begins at a line of input, and ends with its input. */
#include <spawn.h>
#include <stdbool.h>

#include "common.h"

static char *sleeper[] = {"/bin/sleep", "600", NULL};

static void *stay(void *unused) {
    pause();
    return unused;
}

static bool start_one(const char *how) {
    pid_t child;
    pthread_t thread;
    if (strcmp(how, "thread") == 0)
        return pthread_create(&thread, NULL, stay, NULL) == 0;
    if (strcmp(how, "spawn") == 0)
        return posix_spawn(&child, sleeper[0], NULL, NULL, sleeper, environ) == 0;
    if (strcmp(how, "fork") == 0) {
        child = fork();
        if (child == 0)
            _exit(pause());
        return child > 0;
    }
    if (strcmp(how, "vfork") == 0)
        child = vfork(); /* NOLINT(clang-analyzer-security.insecureAPI.vfork) */
    else
        child = fork();
    if (child == 0) {
        execv(sleeper[0], sleeper);
        _exit(1);
    }
    return child > 0;
}

int main(int argc, char **argv) {
    CHECK(argc == 3 && getchar() == '\n');
    BURN(0.05);
    long wanted = strtol(argv[2], NULL, 10), count = 0;
    for (; count < wanted && start_one(argv[1]); count++)
        usleep(2000);
    CHECK(count == wanted || errno == EAGAIN || strcmp(argv[1], "spawn") == 0);
    printf("%ld\n", count);
    fflush(stdout);
    while (getchar() != EOF)
        continue;
    return 0;
}
