#include "core/request/params.h"

#include <inttypes.h>

#include "base/number.h"

#define SHOWN_NAME_MAX 32
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.;"

void params_done(struct params *params) {
    while (params->count > 0)
        free(params->items[--params->count].name);
}

/* Reads the two hexadecimal digits that follow a %. */
static bool take_escape(const char **text, const char *end, uint64_t *byte) {
    if (end - *text < 2)
        return false;
    const char *digits_end = *text + 2;
    return scan_u64(text, digits_end, 16, byte) == 0 && *text == digits_end;
}

/* Writes the decoded text and a NUL, and returns where the next can go. NULL for a bad escape or an
 * encoded NUL. */
static char *decode(const char *text, const char *end, char *out) {
    while (text < end) {
        uint64_t byte = (uint8_t)*text++;
        if (byte == '+')
            byte = ' ';
        else if (byte == '%' && !take_escape(&text, end, &byte))
            return NULL;
        if (byte == 0)
            return NULL;
        *out++ = (char)byte;
    }
    *out = '\0';
    return out + 1;
}

static int add(struct params *params, const char *text, const char *end, struct error *error) {
    if (params->count == PARAMS_MAX)
        return error_set(error, -EINVAL, "too many parameters: at most %d are read", PARAMS_MAX);
    _cleanup_(freep) char *name = calloc(end - text + 2 + sizeof(bool), 1);
    if (!name)
        return -ENOMEM;
    const char *equals = memchr(text, '=', end - text);
    const char *name_end = equals ? equals : end;
    const char *value_start = equals ? equals + 1 : end;
    char *value = decode(text, name_end, name);
    if (!value || !decode(value_start, end, value))
        return error_set(error, -EINVAL,
                         "parameter %zu has a NUL or a bad %% escape; write %% itself as %%25",
                         params->count + 1);
    bool *was_read = (bool *)(name + (end - text) + 2);
    params->items[params->count++] = (struct param){TAKE_PTR(name), value, was_read};
    return 0;
}

int params_parse(struct params *params, const char *text, size_t size, struct error *error) {
    for (size_t at = 0; at < size;) {
        const char *stop = memchr(text + at, '&', size - at);
        if (!stop)
            stop = text + size;
        int r = stop > text + at ? add(params, text + at, stop, error) : 0;
        if (r < 0)
            return r;
        at = stop - text + 1;
    }
    return 0;
}

const char *params_next(const struct params *params, const char *name, size_t *cursor) {
    while (*cursor < params->count) {
        const struct param *param = &params->items[(*cursor)++];
        if (streq(param->name, name)) {
            *param->was_read = true;
            return param->value;
        }
    }
    return NULL;
}

const char *params_get(const struct params *params, const char *name) {
    return params_next(params, name, &(size_t){0});
}

static bool is_unread(const struct params *params, const struct param *param) {
    const struct param *first = params->items;
    while (!streq(first->name, param->name))
        first++;
    return first == param && !*param->was_read && param->value[0];
}

void params_list_unread(const struct params *params, char *out, size_t size) {
    size_t used = 0;
    for (const struct param *param = params->items; param < params->items + params->count;
         param++) {
        size_t length = MIN(strlen(param->name), SHOWN_NAME_MAX);
        if (!is_unread(params, param) || used + length + strlen(", ") >= size)
            continue;
        if (used > 0)
            used = stpcpy(out + used, ", ") - out;
        for (const char *c = param->name; c < param->name + length; c++)
            out[used++] = strchr(NAME_CHARACTERS, *c) ? *c : '?';
    }
    out[used] = '\0';
}

int params_get_number(const struct params *params, const char *name, uint64_t min, uint64_t max,
                      struct error *error, uint64_t *value) {
    const char *text = params_get(params, name);
    if (text && parse_u64(text, min, max, value) < 0)
        return error_set(error, -EINVAL,
                         "%s takes a whole number from %" PRIu64 " to %" PRIu64 ", not \"%.64s\"",
                         name, min, max, text);
    return 0;
}

int params_get_switch(const struct params *params, const char *name, struct error *error,
                      bool *value) {
    const char *text = params_get(params, name);
    if (text && parse_switch(text, value) < 0)
        return error_set(error, -EINVAL, "%s takes 1 or 0 (or true, false), not \"%.64s\"", name,
                         text);
    return 0;
}
