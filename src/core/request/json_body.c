#include "core/request/json_body.h"

#include <inttypes.h>

int json_body_parse(const struct request *request, struct error *error, json_t **out) {
    const char *text = buffer_text(&request->body);
    size_t mark = startswith(text, "\xef\xbb\xbf") ? 3 : 0;
    json_error_t problem;
    errno = 0;
    _cleanup_(json_decrefp) json_t *value =
        json_loadb(text + mark, request->body.size - mark, JSON_DECODE_ANY, &problem);
    /* jansson reports some failed allocations as bad syntax, or not at all. */
    if (errno == ENOMEM)
        return -ENOMEM;
    if (!value)
        return error_set(error, -EINVAL, "the body is not JSON: %s, at byte %d", problem.text,
                         problem.position);
    if (!json_is_object(value))
        return error_set(error, -EINVAL, "the body must be a JSON object");
    *out = TAKE_PTR(value);
    return 0;
}

int json_body_number(const json_t *object, const char *key, uint64_t max, struct error *error,
                     uint64_t *value) {
    json_int_t number = json_integer_value(json_object_get(object, key));
    if (number < 1 || (uint64_t)number > max)
        return error_set(error, -EINVAL, "the body needs \"%s\", a whole number from 1 to %" PRIu64,
                         key, max);
    *value = number;
    return 0;
}

int json_body_switch(const json_t *object, const char *key, struct error *error, bool *value) {
    const json_t *member = json_object_get(object, key);
    if (!member || json_is_null(member))
        return 0;
    if (!json_is_boolean(member))
        return error_set(error, -EINVAL, "\"%s\" takes true or false", key);
    *value = json_is_true(member);
    return 1;
}
