/* Naming and converting what the client sends. */
#include <inttypes.h>

#include "base/number.h"
#include "base/text.h"
#include "core/render/names.h"
#include "core/routes/deliver.h"
#include "core/routes/handlers.h"

static int read_upload(struct request *request, const void *unused, struct error *error,
                       struct profile **out) {
    (void)unused;
    return format_read(buffer_text(&request->body), request->body.size, error, out);
}

int route_convert(struct request *request, struct response *response) {
    return deliver(request, &(struct delivery){read_upload, NULL, "profile", .is_upload = true},
                   response);
}

/* Reads the next address of a list such as 0x1a2b+0x3c4d. Returns 1, or 0 at the end. */
static int next_address(const char **cursor, struct error *error, uint64_t *address) {
    const char *start = *cursor + strspn(*cursor, "+ \t\r\n");
    size_t size = strcspn(start, "+ \t\r\n");
    if (size == 0)
        return 0;
    bool has_prefix = startswith(start, "0x") || startswith(start, "0X");
    *cursor = has_prefix ? start + 2 : start;
    if (scan_u64(cursor, start + size, 16, address) < 0 || *cursor != start + size)
        return error_set(error, -EINVAL, "\"%.*s\" is not an address; send them as 0x1a2b+0x3c4d",
                         (int)MIN(size, 40), start);
    return 1;
}

static int name_addresses(struct request *request, const char *text, struct response *response) {
    _cleanup_(profile_freep) struct profile *profile = profile_new();
    uint64_t address;
    int r = profile ? 1 : -ENOMEM;
    while (r > 0 && (r = next_address(&text, &response->error, &address)) > 0)
        profile_location(profile, PROFILE_NONE, address, NULL, 0);
    struct symbol_scope scope = {.own_addresses = true,
                                 .perf_map_pid = getpid(),
                                 .cancelled = request_cancelled,
                                 .context = request};
    r = r ?: profile_status(profile) ?: names_resolve(profile, scope, &response->error);

    for (size_t i = 0; r == 0 && i < profile->location_count; i++) {
        const struct location *location = &profile->locations[i];
        if (location->line_count == 0)
            continue;
        /* The function that the code was compiled into, as Go's route answers. */
        uint32_t function = location_lines(profile, i)[location->line_count - 1].function;
        buffer_printf(&response->body, "0x%" PRIx64 " ", location->address);
        text_append_plain(&response->body, profile_text(profile, function_name(profile, function)));
        buffer_putc(&response->body, '\n');
    }
    return r;
}

/* Go's route also takes the addresses as the query, where they look like a parameter's name. */
static const char *addresses_in_query(const struct params *params) {
    for (size_t i = 0; i < params->count; i++)
        if (startswith(params->items[i].name, "0x"))
            return params->items[i].name;
    return NULL;
}

int route_symbol(struct request *request, struct response *response) {
    bool by_post = streq(request->method, "POST");
    if (!by_post)
        buffer_puts(&response->body, "num_symbols: 1\n");
    const char *text = by_post ? buffer_text(&request->body) : addresses_in_query(&request->params);
    int r = text ? name_addresses(request, text, response) : 0;
    return r ?: respond(response, TYPE_TEXT);
}
