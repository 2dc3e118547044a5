/* Runs its arguments as a child, and waits for it. */
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv) {
    if (argc > 1 && fork() == 0) {
        execv(argv[1], argv + 1);
        _exit(127);
    }
    int status = 0;
    wait(&status);
    return WEXITSTATUS(status);
}
