/* The calls that start another program. The program's threads, and children of vfork. */
#pragma once

/* syscall() for execve and execveat, with five arguments. Returns -1 and sets errno, if at all. */
int exec_system_call(long number, const long *arguments);
