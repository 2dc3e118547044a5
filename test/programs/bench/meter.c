/* Usage: meter COMMAND...
 *
 * Runs the command, passes SIGTERM on to it, and prints "used SECONDS KIB": the CPU time of all its
 * threads and children, and the peak resident memory of the largest process. */
#include "common.h"

#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>

static pid_t child;

static void pass_on(int signal) {
    kill(child, signal);
}

static double seconds(struct timeval time) {
    return (double)time.tv_sec + (double)time.tv_usec / 1e6;
}

int main(int argc, char **argv) {
    CHECK(argc > 1);
    child = fork();
    if (child == 0)
        CHECK(execvp(argv[1], argv + 1) == 0);
    signal(SIGTERM, pass_on);
    int status;
    struct rusage usage;
    CHECK(wait4(child, &status, 0, &usage) == child);
    printf("\nused %.6f %ld\n", seconds(usage.ru_utime) + seconds(usage.ru_stime), usage.ru_maxrss);
    return status == 0 || (WIFSIGNALED(status) && WTERMSIG(status) == SIGTERM) ? 0 : 1;
}
