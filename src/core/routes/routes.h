/* The table of routes, which leads a request to its handler. Our threads. */
#pragma once

#include "core/request/exchange.h"

void routes_init(void);

/* The largest body that the path takes. */
size_t routes_body_limit(const char *path);

/* Whether a link on another site may lead to it: it starts nothing and changes nothing. */
bool routes_is_entrance(const struct request *request);

/* Always leaves a response. */
void routes_answer(struct request *request, struct response *response);
