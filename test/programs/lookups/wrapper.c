/* Another preloaded library, which wraps functions that we do, and calls them as it starts.
 * FIND(name) is how it reaches the real one. With ALLOCATOR, it also wraps the malloc family. */
#include "../common.h"

#include <dlfcn.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/wait.h>

#define NEXT(name) dlsym(RTLD_NEXT, name)
#define HANDLE(name) dlsym(dlopen("libc.so.6", RTLD_NOW), name)

static bool was_called;

pid_t fork(void) {
    was_called = true;
    return ((pid_t(*)(void))FIND("__fork"))();
}

/* NOLINTNEXTLINE(bugprone-reserved-identifier) */
int __sigaction(int, const struct sigaction *, struct sigaction *);

int sigaction(int number, const struct sigaction *action, struct sigaction *old) {
    return __sigaction(number, action, old);
}

sighandler_t signal(int number, sighandler_t handler) {
    was_called = true;
    return ((sighandler_t(*)(int, sighandler_t))FIND("signal"))(number, handler);
}

#ifdef ALLOCATOR
/* NOLINTBEGIN(bugprone-reserved-identifier) */
void *__libc_malloc(size_t), *__libc_calloc(size_t, size_t), *__libc_realloc(void *, size_t);
void __libc_free(void *);
/* NOLINTEND(bugprone-reserved-identifier) */

void *malloc(size_t size) {
    return __libc_malloc(size);
}

void *calloc(size_t count, size_t size) {
    return __libc_calloc(count, size);
}

void *realloc(void *block, size_t size) {
    return __libc_realloc(block, size);
}

void free(void *block) {
    __libc_free(block);
}
#endif

__attribute__((constructor)) static void start(void) {
    signal(SIGUSR1, SIG_DFL);
    sigaction(SIGUSR1, NULL, NULL);
    pid_t child = fork();
    if (child == 0)
        _exit(0);
    CHECK(waitpid(child, NULL, 0) == child && was_called);
}
