/* With own_allocator.c, stands in for a shared jemalloc that was built without profiling. */
#include <errno.h>
#include <stdio.h>
#include <string.h>

__attribute__((weak)) const char *malloc_conf;

int mallctl(void) {
    if (malloc_conf && strstr(malloc_conf, "prof"))
        fputs("<jemalloc>: Invalid conf pair\n", stderr);
    return ENOENT;
}

void malloc_stats_print(void) {}
