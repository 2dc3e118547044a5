/* The names of the D language. Our threads. */
#pragma once

#include "base/buffer.h"

/* Appends the name without parameters or template arguments. False if it is no D name. */
bool demangle_d(const char *symbol, struct buffer *out);
