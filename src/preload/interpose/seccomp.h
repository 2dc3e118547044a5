/* Judging a seccomp filter before the program installs it. Safe anywhere. */
#pragma once

#include <linux/filter.h>
#include <stdbool.h>

/* The name of a system call of ours for which the filter might kill, trap or hang the process, or
 * NULL. For all but a few calls, a filter that only makes them fail is harmless: we report that. */
const char *seccomp_fatal_call(const struct sock_filter *program, unsigned length);

/* The same question for one call. */
bool seccomp_may_be_fatal(const struct sock_filter *program, unsigned length, unsigned number);
