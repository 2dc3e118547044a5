#include "base/number.h"

#include <errno.h>

static int lower(char c) {
    return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c;
}

static unsigned digit_value(char c) {
    if (c >= '0' && c <= '9')
        return c - '0';
    return lower(c) >= 'a' && lower(c) <= 'f' ? lower(c) - 'a' + 10 : UINT8_MAX;
}

int scan_u64(const char **cursor, const char *end, unsigned base, uint64_t *value) {
    const char *p = *cursor;
    uint64_t result = 0;
    for (; p < end && digit_value(*p) < base; p++)
        if (__builtin_mul_overflow(result, base, &result) ||
            __builtin_add_overflow(result, digit_value(*p), &result))
            return -ERANGE;
    if (p == *cursor)
        return -EINVAL;
    *cursor = p;
    *value = result;
    return 0;
}

int parse_u64(const char *text, uint64_t min, uint64_t max, uint64_t *value) {
    const char *end = text + strlen(text);
    uint64_t result;
    int r = scan_u64(&text, end, 10, &result);
    if (r < 0)
        return r;
    if (text != end)
        return -EINVAL;
    if (result < min || result > max)
        return -ERANGE;
    *value = result;
    return 0;
}

bool streq_nocase(const char *a, const char *b) {
    for (; *a && lower(*a) == lower(*b); a++)
        b++;
    return *a == *b;
}

int parse_switch(const char *text, bool *value) {
    static const char words[][6] = {"0", "1", "false", "true", "off", "on", "no", "yes"};
    for (size_t i = 0; i < ELEMENTSOF(words); i++)
        if (streq_nocase(text, words[i])) {
            *value = i % 2;
            return 0;
        }
    return -EINVAL;
}
