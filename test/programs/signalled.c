/* A program for PROFHTTP_SIGNAL. Prints "ready", and ends with its input.
 *
 *   signalled BEHAVIOUR */
#include "common.h"

#include <fcntl.h>
#include <signal.h>

FRAME static void works(void) {
    BURN(0.01);
}

FRAME static void allocates_often(void) {
    for (int i = 0; i < 900; i++)
        free(escape(malloc(16)));
}

FRAME static void allocates_much(void) {
    for (int i = 0; i < 100; i++)
        free(escape(calloc(1, 4096)));
}

FRAME static void naps(void) {
    usleep(20000);
}

static void *serve(void *unused) {
    for (;;) {
        works();
        allocates_often();
        allocates_much();
        naps();
    }
    return unused;
}

static void plain(void) {
    start_thread(serve, NULL);
    puts("ready");
    fflush(stdout);
    CHECK(getchar() == EOF);
}

static void must_not_run(int number) {
    _exit(number);
}

static void own_handler(void) {
    CHECK(signal(SIGUSR2, must_not_run) == SIG_DFL);
    plain();
}

static void ignores(void) {
    signal(SIGUSR2, SIG_IGN);
    plain();
}

static void blocks(void) {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    plain();
}

static void forks(void) {
    pid_t child = fork();
    if (child == 0)
        serve(NULL);
    printf("%d\n", child);
    plain();
}

static void reuses_stderr(void) {
    close(STDERR_FILENO);
    CHECK(open("data", O_WRONLY | O_CREAT, 0600) == STDERR_FILENO);
    plain();
}

int main(int argc, char **argv) {
    static const struct behaviour table[] = {
        {"plain", plain}, {"own-handler", own_handler},    {"ignores", ignores}, {"blocks", blocks},
        {"forks", forks}, {"reuses-stderr", reuses_stderr}};
    run_behaviour(table, COUNT(table), argc > 1 ? argv[1] : NULL);
    return 0;
}
