/* Uses what the library stands in front of, and prints what it saw. Builds for any libc. */
#include <dlfcn.h>
#include <errno.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "profhttp.h"

static volatile sig_atomic_t caught;

static void on_signal(int number) {
    caught = number;
}

static void in_fork_child(void) {
    caught = -1;
}

static void *allocate(void *result) {
    char *text = calloc(1, 100);
    char *grown = realloc(text, 1 << 20);
    void *aligned = NULL;
    *(int *)result = grown && grown[99] == 0 && malloc_usable_size(grown) >= 1 << 20 &&
                     posix_memalign(&aligned, 256, 10) == 0 && (uintptr_t)aligned % 256 == 0;
    free(aligned);
    free(grown ? grown : text);
    return NULL;
}

static int status_of(pid_t pid) {
    int status = 0;
    waitpid(pid, &status, 0);
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

static void use_threads(void) {
    pthread_t threads[4];
    int results[4] = {0};
    for (int i = 0; i < 4; i++)
        pthread_create(&threads[i], NULL, allocate, &results[i]);
    for (int i = 0; i < 4; i++)
        printf("thread %d\n", pthread_join(threads[i], NULL) == 0 && results[i]);
}

static void use_signals(void) {
    sigset_t all, old;
    sigaction(SIGPROF, &(struct sigaction){.sa_handler = on_signal}, NULL);
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &old);
    kill(getpid(), SIGPROF);
    printf("blocked %d\n", (int)caught);
    sigprocmask(SIG_SETMASK, &old, NULL);
    for (int tries = 0; !caught && tries < 1000; tries++)
        usleep(1000);
    printf("caught %d\n", caught == SIGPROF);
    printf("was ours %d\n", signal(SIGPROF, SIG_IGN) == on_signal);
}

static void use_children(char *self) {
    pthread_atfork(NULL, NULL, in_fork_child);
    fflush(stdout);
    pid_t pid = fork();
    if (pid == 0)
        _exit(caught == -1 ? 3 : 4);
    printf("fork %d\n", status_of(pid));
    fflush(stdout);
    pid = fork();
    if (pid == 0) {
        execl(self, self, "child", "2", "3", "4", "5", "6", "7", (char *)NULL);
        _exit(1);
    }
    printf("exec %d\n", status_of(pid));
    int r = posix_spawn(&pid, self, NULL, NULL, (char *[]){self, "child", NULL}, environ);
    printf("spawn %d\n", r == 0 ? status_of(pid) : -r);
    /* glibc's first posix_spawn() hands a file that is no program to the shell. */
    char path[] = "./text.XXXXXX";
    int fd = mkstemp(path);
    if (write(fd, "exit 5\n", 7) == 7 && fchmod(fd, 0700) == 0 && close(fd) == 0) {
        r = posix_spawn(&pid, path, NULL, NULL, (char *[]){path, NULL}, environ);
        printf("spawn of text %d\n", r == 0 ? status_of(pid) : -r);
    }
    unlink(path);
}

/* With the argument "wait", it reads its input to the end halfway. */
int main(int argc, char **argv) {
    if (argc > 1 && strcmp(argv[1], "child") == 0)
        return 10 + argc;
    use_threads();
    puts("ready");
    fflush(stdout);
    while (argc > 1 && getchar() != EOF)
        continue;
    use_threads();
    use_signals();
    use_children(argv[0]);

    void *maths = dlopen("libm.so.6", RTLD_NOW);
    printf("dlopen %d\n", maths && dlsym(maths, "cos") && dlclose(maths) == 0);
    printf("syscall %d\n", syscall(SYS_getpid) == getpid() && prctl(PR_SET_NAME, "renamed") == 0);
    printf("setuid %d\n", setuid(getuid()));
    profhttp_set_label("key", "value");
    profhttp_clear_labels();
    return 7;
}
