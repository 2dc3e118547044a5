/* Finding the program's interpreter. A process has at most one: the first that is found. */
#pragma once

#include "preload/interpreter/interpreter.h"

struct found_interpreter {
    const struct language *language;
    struct interpreter code;
};

/* Looks in the objects that the program started with. Until this is called, none is ever found. */
void interpreters_start(void);

/* After dlclose, while walks still know that an unloading is under way. */
void interpreters_after_unload(void);
void interpreters_after_fork(void);

/* The rest is safe in a signal handler. */

/* Looks in the objects of these frames, unless one has been found. */
void interpreters_search(const uint64_t *frames, size_t count);

/* NULL unless there is one whose stacks can be read. */
const struct found_interpreter *interpreter_current(void);

/* NULL if the process never had an interpreter. */
const struct interpreter_table *interpreter_get_table(void);
