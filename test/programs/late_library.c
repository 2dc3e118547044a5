/* Computes in the library that is its first argument, while another thread loads and unloads the
 * second. */
#include <dlfcn.h>
#include <pthread.h>
#include <unistd.h>

#ifdef LIBRARY

unsigned work_in_library(void) {
    volatile unsigned sum = 0;
    for (unsigned i = 0; i < 1000000; i++)
        sum += i;
    return sum;
}

#else

static void *reload(void *path) {
    for (void *library; (library = dlopen(path, RTLD_NOW)); usleep(200))
        dlclose(library);
    return NULL;
}

__attribute__((noinline)) void call_library(const char *path) {
    unsigned (*work)(void) = (unsigned (*)(void))dlsym(dlopen(path, RTLD_NOW), "work_in_library");
    while (work)
        work();
}

int main(int argc, char **argv) {
    pthread_t thread;
    if (argc == 3 && pthread_create(&thread, NULL, reload, argv[2]) == 0)
        call_library(argv[1]);
    return 1;
}

#endif
