/* Under RTLD_DEEPBIND, the core's libraries would find these functions in libc, and so pass by the
 * program's allocator and our interposers. They find them here first. */
#include <dlfcn.h>
#include <errno.h>
#include <malloc.h>
#include <sys/socket.h>

#include "abi/host.h"
#include "base/sys.h"
#include "core/server/head.h"
#include "core/server/pool.h"
#include "core/server/spares.h"
#include "core/thread_variables.h"

/* A library's constructor runs before the entry point has been called. The program's own handle
 * searches the global scope, as the program's calls do. */
static void *global(const char *name) {
    return dlsym(dlopen(NULL, RTLD_LAZY), name);
}

#define PROGRAMS(function)                                                                         \
    (likely(host) ? host->allocator.function : (__typeof__(function) *)global(#function))

_export_ void *malloc(size_t size) {
    return spares_take(size) ?: PROGRAMS(malloc)(size);
}

#define FORWARD(type, function, parameters, arguments)                                             \
    _export_ type function parameters {                                                            \
        return PROGRAMS(function) arguments;                                                       \
    }

ALLOCATOR_SIGNATURES_BUT_MALLOC(FORWARD)

/* NOLINTNEXTLINE(bugprone-reserved-identifier) */
_export_ void *__tls_get_addr(const struct variable_index *index) {
    return thread_variable(index);
}

_export_ int sigaction(int signal, const struct sigaction *action, struct sigaction *old) {
    return host->sigaction(signal, action, old);
}

_export_ int pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                            void *(*run)(void *), void *argument) {
    if (pool_takes_thread(thread, run, argument))
        return 0;
    return host->pthread_create(thread, attributes, run, argument);
}

_export_ int listen(int fd, int backlog) {
    return pool_takes_listen(fd) ? 0 : (int)syscall(SYS_listen, fd, backlog);
}

_export_ int accept(int fd, __SOCKADDR_ARG address, socklen_t *size) {
    int client;
    if (pool_takes_accept(fd, address.__sockaddr__, size, &client))
        return client;
    return accept4(fd, address, size, 0);
}

_export_ ssize_t recv(int fd, void *bytes, size_t size, int flags) {
    return head_receive(fd, bytes, size, flags);
}

/* libunwind tries it as it starts, and makes do without. systemd's usual filter kills for it. */
_export_ int mincore(void *start, size_t size, unsigned char *states) {
    (void)start, (void)size, (void)states;
    errno = ENOSYS;
    return -1;
}
