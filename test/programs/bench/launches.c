/* Prints the mean microseconds from fork to the end of /bin/true.
 *
 *   launches COUNT [NAME=VALUE...]
 *
 * The variables are for the children alone. */
#include "common.h"

#include <sys/wait.h>

int main(int argc, char **argv) {
    CHECK(argc >= 2);
    long count = strtol(argv[1], NULL, 10);
    for (int i = 2; i < argc; i++)
        CHECK(putenv(argv[i]) == 0);

    double start = seconds_of(CLOCK_MONOTONIC);
    for (long i = 0; i < count; i++) {
        int status;
        pid_t child = fork();
        if (child == 0) {
            execl("/bin/true", "true", NULL);
            _exit(1);
        }
        CHECK(waitpid(child, &status, 0) == child && status == 0);
    }
    printf("%.1f\n", (seconds_of(CLOCK_MONOTONIC) - start) * 1e6 / (double)count);
    return 0;
}
