/* Profiles its own heap with a shared jemalloc. For each line, it allocates and reports. */
#include "common.h"

#include <stdbool.h>

int mallctl(const char *name, void *old, size_t *old_size, void *new, size_t new_size);

#ifdef OPTIONS
const char *malloc_conf = OPTIONS;
#endif

int main(void) {
    setvbuf(stdout, NULL, _IOLBF, 0);
    while (getchar() == '\n') {
        escape(malloc(64 << 20));
        bool active = false;
        size_t shift = 0;
        const char *path = "own.heap";
        mallctl("prof.active", &active, &(size_t){sizeof active}, NULL, 0);
        mallctl("prof.lg_sample", &shift, &(size_t){sizeof shift}, NULL, 0);
        bool dumped = mallctl("prof.dump", NULL, NULL, &path, sizeof path) == 0;
        printf("active %d, shift %zu, dumped %d\n", active, shift, dumped);
    }
}
