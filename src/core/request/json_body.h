/* The JSON object in a request's body, whatever its Content-Type. Our threads. */
#pragma once

#include <jansson.h>

#include "core/request/exchange.h"

int json_body_parse(const struct request *request, struct error *error, json_t **out);

/* The key must be there. */
int json_body_number(const json_t *object, const char *key, uint64_t max, struct error *error,
                     uint64_t *value);

/* Returns 1, or 0 if the key is missing or null. */
int json_body_switch(const json_t *object, const char *key, struct error *error, bool *value);
