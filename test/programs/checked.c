/* For a leak checker. Waits for the end of its input, changes its environment, and ends in a child
 * and in itself. With the argument "leak", it loses a block of 1234 bytes. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static void *volatile lost;

int main(int argc, char **argv) {
    puts("ready");
    fflush(stdout);
    while (getchar() != EOF)
        continue;
    setenv("ADDED", "1", 1);
    setenv("PROFHTTP_OUTPUT", "", 1);

    int status = 0;
    pid_t pid = fork();
    if (pid == 0)
        exit(0);
    waitpid(pid, &status, 0);
    printf("child %d\n", status);
    fflush(stdout);

    /* Twice, since the last pointer may stay behind in a register. */
    for (int i = 0; i < 2 && argc > 1 && strcmp(argv[1], "leak") == 0; i++)
        lost = malloc(1234);
    return 0;
}
