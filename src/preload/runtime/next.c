#include "preload/runtime/next.h"

#include "base/sys.h"

struct next_functions next_functions;

void next_resolve(void) {
    KEEP_ERRNO;
#define LOOK_UP(function)                                                                          \
    if (!next_functions.function)                                                                  \
        next_functions.function = dlsym(RTLD_NEXT, #function);
    NEXT_FUNCTIONS(LOOK_UP)
#undef LOOK_UP
}
