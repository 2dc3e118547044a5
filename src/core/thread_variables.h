/* The thread-local variables of the core, libdw and libelf, on our threads.
 *
 * The loader allocates those of a library that dlopen() loaded when a thread first uses them, and
 * ends the process if it cannot. So our threads keep them on their stacks. Any thread. */
#pragma once

#include <stddef.h>

/* The argument of __tls_get_addr(). */
struct variable_index {
    size_t module, offset;
};

/* The address of the calling thread's copy. Other threads and modules are left to the loader. */
void *thread_variable(const struct variable_index *index);
