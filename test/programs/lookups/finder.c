/* A library that looks functions up for lookups.c. With EARLY, it does so before anything else in
 * the process has run. */
#include "../common.h"

#include <dlfcn.h>

void *find_next(const char *name) {
    return escape(dlsym(RTLD_NEXT, name));
}

void *find_default(const char *name) {
    return escape(dlsym(RTLD_DEFAULT, name));
}

void release_block(void *block) {
    free(block);
}

#ifdef EARLY
__attribute__((constructor)) static void start(void) {
    void (*release)(void *) = find_next("free");
    release(escape(strdup("text")));
}
#endif
