/* glibc's second names for functions that we stand in front of. A program that is linked to one
 * gets our function; a wrapper that uses one to reach the real function gets the real one. */
#include <signal.h>

#include "base/dynsym.h"
#include "base/macro.h"
#include "preload/interpose/redirect.h"

/* Ours by its address: the name may be the program's own function, which is calling the alias. */
static void *find_target(const char *alias, const char *function) {
    const struct link_map *self = dynsym_self();
    void *next = dynsym_address(dynsym_definer(self->l_next, alias), alias);
    bool is_redirected = next == dynsym_address(self, alias);
    return !next || is_redirected || redirect_is_safe(function) ? dynsym_address(self, function)
                                                                : next;
}

#define ALIAS(type, alias, function, parameters, arguments)                                        \
    _export_ type alias parameters {                                                               \
        static void *_Atomic target;                                                               \
        if (!target)                                                                               \
            target = find_target(#alias, #function);                                               \
        return ((__typeof__(alias) *)target)arguments;                                             \
    }

/* NOLINTBEGIN(bugprone-reserved-identifier) */
ALIAS(void *, __libc_malloc, malloc, (size_t size), (size))
ALIAS(void *, __libc_calloc, calloc, (size_t count, size_t size), (count, size))
ALIAS(void *, __libc_realloc, realloc, (void *block, size_t size), (block, size))
ALIAS(void *, __libc_memalign, memalign, (size_t alignment, size_t size), (alignment, size))
ALIAS(void *, __libc_valloc, valloc, (size_t size), (size))
ALIAS(void *, __libc_pvalloc, pvalloc, (size_t size), (size))
ALIAS(void, __libc_free, free, (void *block), (block))
ALIAS(void, cfree, free, (void *block), (block))
ALIAS(pid_t, __fork, fork, (void), ())
ALIAS(sighandler_t, ssignal, signal, (int number, sighandler_t handler), (number, handler))
ALIAS(int, __sigaction, sigaction,
      (int number, const struct sigaction *action, struct sigaction *old), (number, action, old))
/* NOLINTEND(bugprone-reserved-identifier) */
