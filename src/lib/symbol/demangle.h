/* A symbol's name as a person reads it. Our threads. */
#pragma once

#include "base/buffer.h"

/* Appends the name, demangled if it is C++, Rust or D, and without what would split one function
 * over several rows: parameters, C++ template arguments, Rust's hash, and the endings that
 * compilers give to parts and clones (".cold", ".isra.0"). */
void demangle(const char *symbol, struct buffer *out);

/* Appends a C++ name without its template arguments and ABI tags. */
void append_without_templates(const char *name, struct buffer *out);

static inline bool is_mangled(const char *symbol) {
    return symbol[0] == '_' && (symbol[1] == 'Z' || symbol[1] == 'R' ||
                                (symbol[1] == 'D' && symbol[2] >= '0' && symbol[2] <= '9'));
}
