/* Copies of the process that run no fork handler: those of _Fork(), clone() and syscall().
 *
 * In a program with one thread, such a child may still allocate and use the loader. So our threads
 * must hold neither's locks as it is made. Nothing else of ours is reset in it. */
#pragma once

#include <stdbool.h>

/* For SYS_clone, SYS_clone3 and SYS_fork: whether to make the call with the function below. */
bool raw_fork_wants(long number, long first, long second);
long raw_fork_system_call(long number, long a0, long a1, long a2, long a3, long a4);
