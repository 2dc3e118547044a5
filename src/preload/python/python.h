/* CPython, as a language of preload/interpreter. All of this is safe in a signal handler. */
#pragma once

#include "preload/interpreter/interpreter.h"

extern const struct language python_language;

/* 11 if the process has a Python 3.11 that we read; 0 if it has none. One that is loaded later is
 * noticed by the first stack walk that passes through it. */
unsigned python_minor_version(void);

/* The address of a function or a variable of that interpreter, or NULL. It takes no lock. */
void *python_symbol(const char *name);
