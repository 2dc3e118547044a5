/* Durations and times of day, to and from text, without the locale or a time zone file. Safe
 * anywhere but in a signal handler. */
#pragma once

#include "base/macro.h"

/* Seconds, such as 90 or 1.5; or numbers with the units ms, s, m and h, such as 15m or 1m30s.
 * -EINVAL or -ERANGE. */
int parse_duration(const char *text, int64_t *ns);

/* Unix seconds, perhaps with a fraction; or RFC 3339, such as 2030-01-02T15:04:05.5+01:00. A space
 * may stand for the T, and for the + that a URL turns into one. -EINVAL or -ERANGE. */
int parse_time(const char *text, int64_t *ns);

struct time_text {
    char text[32];
};

/* RFC 3339 in UTC, to the second. */
struct time_text time_text(int64_t ns);
