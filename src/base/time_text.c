#include "base/time_text.h"

#include <errno.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/number.h"

#define SECONDS_PER_DAY 86400

struct decimal {
    uint64_t whole;
    int64_t billionths;
};

static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

/* The digits after a point, if one comes next. */
static int scan_fraction(const char **text, int64_t *billionths) {
    *billionths = 0;
    if (**text != '.')
        return 0;
    if (!is_digit(*++*text))
        return -EINVAL;
    for (int64_t place = NS_PER_S / 10; is_digit(**text); place /= 10)
        *billionths += (*(*text)++ - '0') * place;
    return 0;
}

static int scan_decimal(const char **text, struct decimal *number) {
    return scan_u64(text, *text + strlen(*text), 10, &number->whole)
               ?: scan_fraction(text, &number->billionths);
}

/* Adds that many units, each of which is a whole number of milliseconds. */
static int add_units(int64_t *ns, struct decimal number, int64_t unit_ns) {
    int64_t whole, fraction = number.billionths * (unit_ns / NS_PER_MS) / 1000;
    if (__builtin_mul_overflow(number.whole, unit_ns, &whole) ||
        __builtin_add_overflow(*ns, whole, ns) || __builtin_add_overflow(*ns, fraction, ns))
        return -ERANGE;
    return 0;
}

/* 0 if no unit comes next. */
static int64_t scan_unit(const char **text) {
    static const struct {
        char name[4];
        int64_t ns;
    } units[] = {{"ms", NS_PER_MS},
                 {"min", 60 * NS_PER_S},
                 {"s", NS_PER_S},
                 {"m", 60 * NS_PER_S},
                 {"h", 3600 * NS_PER_S}};
    for (size_t i = 0; i < ELEMENTSOF(units); i++) {
        const char *rest = startswith(*text, units[i].name);
        if (rest) {
            *text = rest;
            return units[i].ns;
        }
    }
    return 0;
}

int parse_duration(const char *text, int64_t *ns) {
    int64_t total = 0;
    for (bool is_first = true; is_first || *text; is_first = false) {
        struct decimal number;
        int r = scan_decimal(&text, &number);
        if (r < 0)
            return r;
        int64_t unit = is_first && !*text ? NS_PER_S : scan_unit(&text);
        r = unit == 0 ? -EINVAL : add_units(&total, number, unit);
        if (r < 0)
            return r;
    }
    *ns = total;
    return 0;
}

static bool is_leap(int64_t year) {
    return year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
}

static int64_t days_in_year(int64_t year) {
    return is_leap(year) ? 366 : 365;
}

static int64_t days_in_month(int64_t year, int64_t month) {
    static const uint8_t days[] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    return days[month - 1] + (month == 2 && is_leap(year));
}

/* Exactly so many digits, within the bounds, and then one of the characters in `after`, if any. */
static bool scan_field(const char **text, size_t digits, int64_t min, int64_t max,
                       const char *after, int64_t *value) {
    for (*value = 0; digits > 0; digits--) {
        if (!is_digit(**text))
            return false;
        *value = *value * 10 + (*(*text)++ - '0');
    }
    if (after[0] && (!**text || !strchr(after, *(*text)++)))
        return false;
    return *value >= min && *value <= max;
}

static bool scan_date(const char **text, int64_t *days) {
    int64_t year, month, day;
    /* Later years do not fit in 64 bits of nanoseconds. */
    if (!scan_field(text, 4, 1970, 2261, "-", &year) || !scan_field(text, 2, 1, 12, "-", &month) ||
        !scan_field(text, 2, 1, days_in_month(year, month), "Tt ", &day))
        return false;
    *days = day - 1;
    while (--month > 0)
        *days += days_in_month(year, month);
    while (--year >= 1970)
        *days += days_in_year(year);
    return true;
}

/* How far the zone is ahead of UTC. */
static bool scan_zone(const char **text, int64_t *seconds) {
    char sign = **text;
    int64_t hours = 0, minutes = 0;
    if (!sign || !strchr("Zz+- ", sign))
        return false;
    ++*text;
    if (sign != 'Z' && sign != 'z' &&
        (!scan_field(text, 2, 0, 23, ":", &hours) || !scan_field(text, 2, 0, 59, "", &minutes)))
        return false;
    *seconds = (sign == '-' ? -60 : 60) * (hours * 60 + minutes);
    return true;
}

static int parse_rfc3339(const char *text, int64_t *ns) {
    int64_t days, hour, minute, second, billionths, zone;
    if (!scan_date(&text, &days) || !scan_field(&text, 2, 0, 23, ":", &hour) ||
        !scan_field(&text, 2, 0, 59, ":", &minute) || !scan_field(&text, 2, 0, 60, "", &second) ||
        scan_fraction(&text, &billionths) < 0 || !scan_zone(&text, &zone) || *text)
        return -EINVAL;
    *ns = (days * SECONDS_PER_DAY + hour * 3600 + minute * 60 + second - zone) * NS_PER_S +
          billionths;
    return 0;
}

int parse_time(const char *text, int64_t *ns) {
    if (strchr(text, '-'))
        return parse_rfc3339(text, ns);
    struct decimal seconds;
    int r = scan_decimal(&text, &seconds);
    if (r < 0 || *text)
        return r < 0 ? r : -EINVAL;
    *ns = 0;
    return add_units(ns, seconds, NS_PER_S);
}

/* Not by gmtime(), which takes a lock that a fork child could inherit held. */
struct time_text time_text(int64_t ns) {
    int64_t seconds = MAX(ns, 0) / NS_PER_S, day = seconds / SECONDS_PER_DAY;
    int year = 1970, month = 1, second = (int)(seconds % SECONDS_PER_DAY);
    for (; day >= days_in_year(year); year++)
        day -= days_in_year(year);
    for (; day >= days_in_month(year, month); month++)
        day -= days_in_month(year, month);
    struct time_text out;
    snprintf(out.text, sizeof out.text, "%04d-%02d-%02dT%02d:%02d:%02dZ", year, month, (int)day + 1,
             second / 3600, second / 60 % 60, second % 60);
    return out;
}
