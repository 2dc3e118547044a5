/* Built without -pthread. Says which functions it finds, and then starts a thread through a library
 * that it loads, which before glibc 2.34 brings libpthread along. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>

#ifdef LIBRARY

static void *identity(void *argument) {
    return argument;
}

int run_thread(void) {
    pthread_t thread;
    return pthread_create(&thread, NULL, identity, NULL) == 0 && pthread_join(thread, NULL) == 0;
}

#else

#pragma weak pthread_create

int main(int argc, char **argv) {
    static const char *const names[] = {"pthread_create", "thrd_create", "execveat", "forkpty",
                                        "malloc_trim"};
    printf("weak pthread_create %d\n", pthread_create != NULL);
    for (size_t i = 0; i < sizeof names / sizeof names[0]; i++)
        printf("%s %d\n", names[i], dlsym(RTLD_DEFAULT, names[i]) != NULL);
    int (*run_thread)(void) = (int (*)(void))dlsym(dlopen(argv[argc - 1], RTLD_NOW), "run_thread");
    printf("thread %d\n", run_thread());
    return 0;
}

#endif
