/* Copies of the process that run no fork handler: those of _Fork(), clone() and syscall().
 *
 * In a program with one thread, such a child may still allocate and use the loader. So our threads
 * must hold neither's locks as it is made. Nothing else of ours is reset in it. */
#pragma once

/* For SYS_clone, SYS_clone3 and SYS_fork. */
long raw_fork_system_call(long number, const long *arguments);
