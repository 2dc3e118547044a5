/* Another preload, which passes its calls on. With -DALLOCATOR=1 to 4 it has that many of the
 * allocator's functions. With -DINDIRECT it has a calloc that the loader chooses, and with
 * -DVERSION=1 it claims a version of glibc, or with 0 asks for the true one. Otherwise it has
 * others, and prints the name of each as it is called. */
#include <dlfcn.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define NEXT(name) ((__typeof__(name) *)dlsym(RTLD_NEXT, #name))

#ifdef ALLOCATOR
void *malloc(size_t size) {
    return NEXT(malloc)(size);
}

#if ALLOCATOR >= 2
void free(void *block) {
    static void (*next)(void *);
    (next ?: (next = NEXT(free)))(block);
}
#endif

#if ALLOCATOR >= 3
void *realloc(void *block, size_t size) {
    return NEXT(realloc)(block, size);
}
#endif

#if ALLOCATOR >= 4
void *calloc(size_t count, size_t size) {
    return NEXT(calloc)(count, size);
}
#endif

#elif defined(VERSION)
const char *gnu_get_libc_version(void) {
    return VERSION ? "2.40" : NEXT(gnu_get_libc_version)();
}

#elif defined(INDIRECT)
static void *cleared(size_t count, size_t size) {
    void *block = malloc(count * size);
    return block ? memset(block, 0, count * size) : NULL;
}

static __attribute__((used)) __typeof__(calloc) *choose(void) {
    return cleared;
}

void *calloc(size_t count, size_t size) __attribute__((ifunc("choose")));

#else
#define WRAP(name, parameters, arguments)                                                          \
    int name parameters {                                                                          \
        return write(1, #name "\n", sizeof #name) < 0 ? -1 : NEXT(name) arguments;                 \
    }

WRAP(execv, (const char *path, char *const argv[]), (path, argv))
WRAP(execvp, (const char *path, char *const argv[]), (path, argv))
WRAP(execve, (const char *path, char *const argv[], char *const env[]), (path, argv, env))
WRAP(execvpe, (const char *path, char *const argv[], char *const env[]), (path, argv, env))

#define WRAP_LIST(name)                                                                            \
    int name(const char *path, const char *first, ...) {                                           \
        return write(1, #name "\n", sizeof #name) < 0 ? -1                                         \
                                                      : NEXT(name)(path, first, NULL, environ);    \
    }

WRAP_LIST(execl)
WRAP_LIST(execle)
WRAP_LIST(execlp)
WRAP(capset, (void *header, const void *data), (header, data))
WRAP(prctl, (int option, long a, long b, long c, long d), (option, a, b, c, d))
WRAP(unshare, (int flags), (flags))
WRAP(setns, (int fd, int type), (fd, type))
#endif
