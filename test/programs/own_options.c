/* Sets the options of its shared jemalloc, and prints one that it got. */
#include "common.h"

#ifndef QUALIFIER
#define QUALIFIER
#endif

const char *QUALIFIER malloc_conf = "narenas:3";

int mallctl(const char *name, void *old, size_t *old_size, void *new, size_t new_size);

int main(void) {
    unsigned arenas;
    CHECK(mallctl("opt.narenas", &arenas, &(size_t){sizeof arenas}, NULL, 0) == 0);
    printf("%u arenas\n", arenas);
    return 0;
}
