/* The functions of the jemalloc inside the library, by the names in jemalloc.renames. */
#pragma once

#include <stddef.h>

void *jemalloc_malloc(size_t size);
void *jemalloc_calloc(size_t count, size_t size);
void *jemalloc_realloc(void *pointer, size_t size);
void *jemalloc_memalign(size_t alignment, size_t size);
void jemalloc_free(void *pointer);
size_t jemalloc_malloc_usable_size(void *pointer);
size_t jemalloc_nallocx(size_t size, int flags);

int jemalloc_mallctl(const char *name, void *old, size_t *old_size, void *new, size_t new_size);
void jemalloc_malloc_stats_print(void (*write)(void *, const char *), void *context,
                                 const char *options);
extern const char *jemalloc_malloc_conf;
extern void (*jemalloc_malloc_message)(void *context, const char *text);
