/* For each line on stdin, loads libz.so.1 and prints its version. With -DLIBRARY, is that library,
 * and has nothing else of zlib's. */
#include "common.h"

#include <dlfcn.h>

#ifdef LIBRARY

const char *zlibVersion(void) {
    return "the program's own";
}

#else

int main(void) {
    for (char line[16]; fgets(line, sizeof line, stdin); fflush(stdout)) {
        void *zlib = dlopen("libz.so.1", RTLD_NOW | RTLD_GLOBAL);
        CHECK(zlib);
        const char *(*version)(void) = dlsym(zlib, "zlibVersion");
        puts(version());
    }
    return 0;
}

#endif
