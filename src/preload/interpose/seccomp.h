/* Judging a seccomp filter before the program installs it. Safe anywhere. */
#pragma once

#include <linux/filter.h>

/* The name of a system call of ours for which the filter might kill or trap, or NULL. A filter that
 * only makes calls fail is harmless: we report the failure. */
const char *seccomp_fatal_call(const struct sock_filter *program, unsigned length);
