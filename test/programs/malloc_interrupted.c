/* A program of one thread whose signal handler forks, often in the middle of malloc. */
#include "common.h"

#include <dlfcn.h>
#include <signal.h>
#include <sys/time.h>
#include <sys/wait.h>

#define FORKS 100

static volatile sig_atomic_t forks, is_child, child_returns;
static volatile sig_atomic_t handlers_run; /* a digit for each */

#define FORK_HANDLER(name, digit)                                                                  \
    static void name(void) {                                                                       \
        handlers_run = handlers_run * 10 + (digit);                                                \
    }

FORK_HANDLER(first_prepare, 1)
FORK_HANDLER(first_parent, 2)
FORK_HANDLER(first_child, 3)
FORK_HANDLER(second_prepare, 4)
FORK_HANDLER(second_parent, 5)
FORK_HANDLER(second_child, 6)

static void alarm_soon(void) {
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value = {0, 500}}, NULL);
}

static void fork_and_wait(int number) {
    (void)number;
    int saved_errno = errno, status;
    handlers_run = 0;
    pid_t child = fork();
    CHECK(handlers_run == (child == 0 ? 4136 : 4125));
    if (child == 0 && !child_returns)
        _exit(0);
    is_child = child == 0;
    if (!is_child) {
        CHECK(waitpid(child, &status, 0) == child);
        CHECK(!WIFSIGNALED(status));
        CHECK(status == 0);
        if (++forks < FORKS)
            alarm_soon();
    }
    errno = saved_errno;
}

static void churn(size_t size_max) {
    static char *blocks[256];
    static unsigned seed;
    size_t i = rand_r(&seed) % COUNT(blocks);
    CHECK(!blocks[i] || blocks[i][0] == (char)i);
    free(blocks[i]);
    blocks[i] = malloc(rand_r(&seed) % size_max + 1);
    CHECK(blocks[i]);
    blocks[i][0] = (char)i;
}

static void run(size_t size_max) {
    pthread_atfork(first_prepare, first_parent, first_child);
    pthread_atfork(second_prepare, second_parent, second_child);
    /* Its fork handlers go with it. */
    void *plugin = dlopen(getenv("PLUGIN"), RTLD_NOW);
    CHECK(plugin && dlclose(plugin) == 0);
    puts("ready");
    CHECK(fflush(stdout) == 0 && getchar() == '\n');
    signal(SIGALRM, fork_and_wait);
    alarm_soon();
    while (forks < FORKS && !is_child)
        churn(size_max);
    for (int i = 0; i < 200; i++)
        churn(size_max);
    if (is_child)
        _exit(0);
    puts("done");
}

static void child_exits(void) {
    run(60000);
}

static void child_goes_on(void) {
    child_returns = 1;
    run(60000);
}

static void among_large_blocks(void) {
    child_returns = 1;
    run(3 << 20);
}

int main(int argc, char **argv) {
    static const struct behaviour table[] = {{"child-exits", child_exits},
                                             {"child-goes-on", child_goes_on},
                                             {"among-large-blocks", among_large_blocks}};
    run_behaviour(table, COUNT(table), argc > 1 ? argv[1] : NULL);
}
