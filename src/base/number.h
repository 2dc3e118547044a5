/* Numbers and switches from text, without the locale, which is the program's. Safe anywhere. */
#pragma once

#include "base/macro.h"

/* Reads digits of base 10 or 16 (no prefix, no sign) at *cursor, short of end, and moves past
 * them. -EINVAL if there are none, -ERANGE on overflow. */
int scan_u64(const char **cursor, const char *end, unsigned base, uint64_t *value);

/* The whole text as a decimal from min to max. -EINVAL or -ERANGE. */
int parse_u64(const char *text, uint64_t min, uint64_t max, uint64_t *value);

/* 1/0, true/false, on/off or yes/no, in any letter case. */
int parse_switch(const char *text, bool *value);

/* Equality that ignores the case of ASCII letters. */
bool streq_nocase(const char *a, const char *b);
