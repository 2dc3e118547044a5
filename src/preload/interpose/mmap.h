/* The functions that map and unmap memory. */
#pragma once

/* For syscall(): makes and notes SYS_mmap, SYS_munmap or SYS_mremap, with its six arguments. */
long mmap_syscall(long number, long a, long b, long c, long d, long e, long f, void *caller);
