/* What the core may know of the other processes that share the port. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#define TREE_MEMBERS_MAX 4096

struct tree_member {
    pid_t pid;
    uint64_t serial; /* rises with each joining, as after an exec */
};
