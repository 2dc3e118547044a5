/* listen() and accept(), only for the sake of a civetweb that we share with the program: see
 * takes_listen in abi/host.h. The program's own calls end in a jump to libc's. */
#include "preload/runtime/next.h"
#include "preload/service/core_loader.h"

_export_ int listen(int fd, int backlog) {
    const struct core *core = core_for_own_thread();
    if (core && core->takes_listen(fd))
        return 0;
    return NEXT(listen)(fd, backlog);
}

static __attribute__((noinline)) int accept_for_core(const struct core *core, int fd,
                                                     __SOCKADDR_ARG address, socklen_t *size) {
    int client;
    if (core->takes_accept(fd, address.__sockaddr__, size, &client))
        return client;
    return NEXT(accept)(fd, address, size);
}

_export_ int accept(int fd, __SOCKADDR_ARG address, socklen_t *size) {
    const struct core *core = core_for_own_thread();
    if (core)
        return accept_for_core(core, fd, address, size);
    return NEXT(accept)(fd, address, size);
}
