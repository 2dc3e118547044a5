/* The control page, the index of Go's routes, and the embedded assets. */
#include <stdio.h>

#include "format/assets.h"
#include "http/routes.h"

int route_page(struct request *request, struct response *response) {
    (void)request;
    buffer_puts(&response->body, "profhttp: see /status and /profile/cpu?format=html\n");
    return respond(response, TYPE_TEXT);
}

int route_go_index(struct request *request, struct response *response) {
    return route_page(request, response);
}

int route_static(struct request *request, struct response *response) {
    return error_set(&response->error, -ENOENT, "there is no asset %.200s", request->path);
}
