/* Runs Python code, from a thread of its own, and does so again for each line of its input.
 *
 * usage: embed CODE [LIBRARY]
 * With a library, it loads that before each run and unloads it afterwards. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

static const char *code, *library;

__attribute__((noinline)) static void run_python(void *handle) {
    void (*initialize)(void) = dlsym(handle, "Py_Initialize");
    int (*run)(const char *) = dlsym(handle, "PyRun_SimpleString");
    int (*finalize)(void) = dlsym(handle, "Py_FinalizeEx");
    initialize();
    if (run(code) != 0 || finalize() != 0)
        exit(1);
}

static void *host_thread(void *unused) {
    void *handle = library ? dlopen(library, RTLD_NOW | RTLD_LOCAL) : RTLD_DEFAULT;
    if (library && !handle)
        exit(2);
    run_python(handle);
    if (handle)
        dlclose(handle);
    return unused;
}

int main(int argc, char **argv) {
    code = argv[1];
    library = argc > 2 ? argv[2] : NULL;
    for (char line[16]; fgets(line, sizeof line, stdin);) {
        /* The next Python then keeps its threads under another key. */
        pthread_key_t key;
        pthread_key_create(&key, NULL);
        pthread_t thread;
        pthread_create(&thread, NULL, host_thread, NULL);
        pthread_join(thread, NULL);
        puts("done");
        fflush(stdout);
    }
    return 0;
}
