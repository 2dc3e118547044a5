/* What the built-in jemalloc calls in place of libc's system calls: jemalloc.renames lists them.
 * Any thread, inside malloc. */
#pragma once

#include "abi/sample.h"

/* Whether the process has so little address space that jemalloc should unmap what it frees. Its
 * ranges are then too many to list. Asked once, before jemalloc starts. */
bool system_is_cramped(void);

/* Before our threads use glibc's malloc, which reserves 64 MiB of addresses for each of them. Under
 * a tight limit that would leave the program none, so all threads then share one arena. */
void system_limit_glibc_arenas(void);

/* The memory that jemalloc has mapped; none if that is not known. */
size_t system_ranges(const struct address_range **ranges);

/* False only if the address is certainly not in memory of jemalloc's. */
bool system_may_have_given(uintptr_t address);

/* Before jemalloc starts. It then never gives addresses back, nor uses any that are not listed, so
 * system_has_given() is always right. */
void system_list_exactly(void);
bool system_has_given(uintptr_t address);

/* From here on, jemalloc makes only the system calls that glibc's malloc would. */
void system_confine(void);
