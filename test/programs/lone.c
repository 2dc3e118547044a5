/* For each line of its input, does what the line says, and prints "done". Each of these can meet a
 * block or a lock of the profiler's threads. Built as a library, it has a thread-local variable. */
#include <dlfcn.h>
#include <stdbool.h>
#include <sys/wait.h>

#include "common.h"

_Thread_local int variable;

static FRAME void keep(void) {
    CHECK(escape(malloc(16 << 20)));
}

/* The loader's lists grow, and lose the ones that were made for the profiler's libraries. */
static void load(void) {
    static const char *const names[] = {"libdw.so.1", "libz.so.1", "libstdc++.so.6",
                                        "libresolv.so.2"};
    for (size_t i = 0; i < COUNT(names); i++) {
        void *library = dlopen(names[i], RTLD_NOW | RTLD_GLOBAL);
        CHECK(library && dlclose(library) == 0);
    }
}

/* Without PIE, taking its address makes the program's stub the address of free() for everyone. */
static void *allocate(void *unused) {
    void (*volatile release)(void *) = free;
    release(strdup("text"));
    return unused;
}

static void run_thread(size_t stack_size) {
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, stack_size);
    bool *is_lent = dlsym(RTLD_DEFAULT, "lone_allocator_is_lent");
    *is_lent = true;
    CHECK(pthread_create(&thread, &attributes, allocate, NULL) == 0);
    join_thread(thread);
    *is_lent = false;
}

/* Small stacks reuse those of the profiler's threads, and large ones drive them from the cache. */
static void run_threads(void) {
    for (size_t size = 1 << 20; size <= 64 << 20; size *= 2)
        run_thread(size);
}

/* The loader must then enlarge the table of thread-local variables in each stack that is reused. */
static void load_variables(void) {
    for (int i = 0; i < 20; i++) {
        char name[32];
        snprintf(name, sizeof name, "./variable-%d.so", i);
        CHECK(dlopen(name, RTLD_NOW));
    }
}

static void run_small_thread(void) {
    run_thread(2 << 20);
}

static void fork_often(void) {
    for (int i = 0; i < 40; i++) {
        int status;
        pid_t child = fork();
        if (child == 0) {
            alarm(30);
            exit(allocate(NULL) != NULL);
        }
        CHECK(waitpid(child, &status, 0) == child && status == 0);
    }
}

int main(void) {
    static const struct behaviour behaviours[] = {{"keep\n", keep},
                                                  {"load\n", load},
                                                  {"threads\n", run_threads},
                                                  {"fork\n", fork_often},
                                                  {"variables\n", load_variables},
                                                  {"thread\n", run_small_thread}};
    for (char line[32]; fgets(line, sizeof line, stdin);) {
        run_behaviour(behaviours, COUNT(behaviours), line);
        puts("done");
        fflush(stdout);
    }
    return 0;
}
