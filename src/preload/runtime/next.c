#include "preload/runtime/next.h"

#include <gnu/libc-version.h>

#include "base/sys.h"

struct next_functions next_functions;

void next_resolve(void) {
    KEEP_ERRNO;
#ifdef __x86_64__
    /* glibc 2.35's dlsym() finds their oldest versions, which run any file through the shell. */
    if (!next_functions.posix_spawn && streq(gnu_get_libc_version(), "2.35")) {
        next_functions.posix_spawn = dlvsym(RTLD_NEXT, "posix_spawn", "GLIBC_2.15");
        next_functions.posix_spawnp = dlvsym(RTLD_NEXT, "posix_spawnp", "GLIBC_2.15");
    }
#endif
#define LOOK_UP(function)                                                                          \
    if (!next_functions.function)                                                                  \
        next_functions.function = dlsym(RTLD_NEXT, #function);
    NEXT_FUNCTIONS(LOOK_UP)
#undef LOOK_UP
}
