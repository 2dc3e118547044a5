/* Filling the table of abi/interpreter.h. Equal contents get one record, and no record ever
 * changes, so a frame keeps its meaning. Safe in a signal handler and inside malloc: no lock. */
#pragma once

#include "abi/interpreter.h"

/* Maps the table if that has not been done. NULL without memory. One thread at a time. */
struct interpreter_table *table_open(void);

/* The function's record, or FUNCTION_UNNAMED. size counts its texts. */
uint32_t table_add_function(const struct interpreted_function *function, size_t size);

/* Makes a stack fit into so many frames, by folding the outer ones. If the table has no room for
 * them, they are cut. Returns the new count. */
size_t table_fold(uint64_t *frames, size_t count, size_t capacity);

/* How many words an open table has, if all their records are whole. 0 while one is being added. */
uint64_t table_whole_words(void);

void table_after_fork(void);
