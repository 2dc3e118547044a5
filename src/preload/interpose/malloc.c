/* The exported malloc family: one jump through the table. */
#include <malloc.h>

#include "preload/heap/allocator.h"
#include "preload/interpose/bootstrap.h"

/* Each function has a twin that fills the table first, and that the table starts with. */
#define FORWARD(type, function, parameters, arguments)                                             \
    _export_ type function parameters {                                                            \
        return allocator.function arguments;                                                       \
    }                                                                                              \
    static type first_##function parameters {                                                      \
        bootstrap();                                                                               \
        return allocator.function arguments;                                                       \
    }

ALLOCATOR_SIGNATURES(FORWARD)

#define FIRST(type, function, ...) .function = first_##function,
struct allocator allocator = {ALLOCATOR_SIGNATURES(FIRST)};

/* AddressSanitizer refuses to start behind a preload unless told that this is meant. We step aside
 * for its allocator. A definition in the program comes before this one. */
_export_ const char *__asan_default_options(void) { /* NOLINT(bugprone-reserved-identifier) */
    return "verify_asan_link_order=0";
}
