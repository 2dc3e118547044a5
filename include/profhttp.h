/* profhttp: optional calls for a program that may run with libprofhttp.so preloaded.
 *
 * There is nothing to link. Each call returns 0 or more on success, and a negative errno otherwise:
 * -ENOTSUP if the library is absent or switched off. Do not call them from a signal handler.
 *
 * SPDX-License-Identifier: MIT */
#ifndef PROFHTTP_H
#define PROFHTTP_H

#include <dlfcn.h>
#include <errno.h>
#include <stddef.h>

/* Internal. Stores the address of the library's function `name` in `*function`, and returns whether
 * the library has it. Only the first call uses dlsym(); `*cache` keeps the result. NULL in `*cache`
 * means "not looked up yet", so "not found" is kept as the address of the cache itself. */
static __inline__ int profhttp_find_(const char *name, void **cache, void *function) {
    void *found = __atomic_load_n(cache, __ATOMIC_RELAXED);
    if (!found) {
        found = dlsym(NULL /* RTLD_DEFAULT */, name);
        if (!found) {
            (void)dlerror();
            found = cache;
        }
        __atomic_store_n(cache, found, __ATOMIC_RELAXED);
    }
    __builtin_memcpy(function, &found, sizeof found);
    return found != cache;
}

/* Puts a label on the calling thread's CPU and wall samples, until it is changed. A NULL or empty
 * value removes it. Both strings are copied. New threads start with no labels.
 *
 * -ENOSPC: a thread's keys and values, each with its closing NUL, must fit in 256 bytes.
 * -EINVAL: the key is empty, or one of thread, tid, pid, process, state and syscall. */
static __inline__ int profhttp_set_label(const char *key, const char *value) {
    static void *cache;
    int (*function)(const char *, const char *);
    return profhttp_find_("profhttp_set_label", &cache, &function) ? function(key, value)
                                                                   : -ENOTSUP;
}

/* Removes all of the calling thread's labels. */
static __inline__ int profhttp_clear_labels(void) {
    static void *cache;
    int (*function)(void);
    return profhttp_find_("profhttp_clear_labels", &cache, &function) ? function() : -ENOTSUP;
}

/* Writes the server's URL, such as "http://127.0.0.1:6060/", and returns its length.
 *
 * -ENOENT: there is no server.
 * -ERANGE: the URL does not fit in `size` bytes; 32 are enough for IPv4, and 64 for IPv6. */
static __inline__ int profhttp_get_url(char *url, size_t size) {
    static void *cache;
    int (*function)(char *, size_t);
    return profhttp_find_("profhttp_get_url", &cache, &function) ? function(url, size) : -ENOTSUP;
}

#endif
