#include "core/routes/deliver.h"

#include <stdio.h>

#include "core/record/record_file.h"
#include "core/render/names.h"
#include "core/rpc/merge.h"
#include "core/rpc/wire.h"
#include "lib/profile/strip.h"

struct shaping {
    const struct format *format;
    struct strip_rules *rules;
    bool symbolize, is_default_format;
};

static void shaping_done(struct shaping *shaping) {
    strip_rules_freep(&shaping->rules);
}

static int read_shaping(const struct params *params, const struct delivery *delivery,
                        struct error *error, struct shaping *shaping) {
    static const char *const strips[] = {[STRIP_MAPPING] = "strip_mapping",
                                         [STRIP_FUNCTION] = "strip",
                                         [STRIP_BELOW] = "strip_below"};
    const char *usual = delivery->format_name ?: "pprof",
               *name = params_get(params, "format") ?: usual;
    shaping->format = delivery->format;
    shaping->is_default_format = delivery->format || streq(name, usual);
    int r = params_get_switch(params, "symbolize", error, &shaping->symbolize);
    if (r == 0 && !shaping->format)
        r = format_by_name(name, error, &shaping->format);
    if (r == 0 && !delivery->is_upload &&
        streq(name, delivery->of_allocations ? "legacy" : "jemalloc"))
        r = error_set(error, -EINVAL, "format=%s is for %s profiles", name,
                      delivery->of_allocations ? "CPU" : "heap");
    /* A form sends its empty fields too. */
    for (const struct param *param = params->items; param < params->items + params->count; param++)
        for (size_t kind = 0; r == 0 && kind < ELEMENTSOF(strips); kind++)
            if (streq(param->name, strips[kind]) && param->value[0])
                r = strip_rules_add(&shaping->rules, kind, param->value, error);
    return r;
}

/* The owner names what is in files, as far as it may; what a JIT made, only this process can. */
static int name_piece(struct request *request, struct error *error, struct profile *profile) {
    struct symbol_scope scope = {
        .perf_map_pid = getpid(), .cancelled = request_cancelled, .context = request};
    return wire_owner_is_foreign(request->client_fd)
               ? names_resolve_except(profile, scope, request->owner_objects, error)
               : symbolize(profile, &scope, error);
}

static int deliver_piece(struct request *request, bool wants_names, struct profile *profile,
                         struct response *response) {
    record_process_name(response->process);
    int r = wants_names ? name_piece(request, &response->error, profile) : 0;
    return r ?: pprof_write(profile, &response->error, &response->body) ?: respond(response, TYPE_BINARY);
}

static int add_names(struct request *request, const struct delivery *delivery, struct error *error,
                     struct profile **profile) {
    struct symbol_scope scope = {.own_addresses = delivery->is_upload,
                                 .open_paths = request->over_tree,
                                 .closed_mappings = request->closed_mappings,
                                 .perf_map_pid =
                                     request->over_tree || delivery->is_upload ? 0 : getpid(),
                                 .cancelled = request_cancelled,
                                 .context = request};
    int r = names_resolve(*profile, scope, error);
    return r == 0 && delivery->of_allocations ? record_strip_allocator(profile, error) : r;
}

static int write_response(const struct profile *profile, const struct delivery *delivery,
                          const struct shaping *shaping, struct response *response) {
    const struct format *format = shaping->format;
    int r = profile_status(profile) ?: format->write(profile, &response->error, &response->body);
    if (r < 0)
        return r;
    if (delivery->filename && shaping->is_default_format)
        snprintf(response->filename, sizeof response->filename, "%s", delivery->filename);
    else if (streq(format->content_type, TYPE_BINARY))
        snprintf(response->filename, sizeof response->filename, "%s%s", delivery->stem,
                 format->extension);
    snprintf(response->policy, sizeof response->policy, "%s", format->policy ?: "");
    return respond(response, format->content_type);
}

int deliver(struct request *request, const struct delivery *delivery, struct response *response) {
    struct error *error = &response->error;
    _cleanup_(shaping_done) struct shaping shaping = {.symbolize = true};
    _cleanup_(profile_freep) struct profile *profile = NULL;
    int r = read_shaping(&request->params, delivery, error, &shaping);
    if (r < 0)
        return r;

    r = request->over_tree ? gather(request, response, &profile)
                           : delivery->collect(request, delivery->context, error, &profile);
    if (r != 0)
        return MIN(r, 0);

    /* Stripping by name needs names, even for a format that keeps none. */
    bool wants_names = shaping.symbolize && (shaping.format->needs_names || shaping.rules);
    if (request->is_piece)
        return deliver_piece(request, wants_names, profile, response);
    if (wants_names)
        r = add_names(request, delivery, error, &profile);
    if (r == 0 && shaping.rules)
        r = profile_strip(&profile, shaping.rules, error);
    return r ?: write_response(profile, delivery, &shaping, response);
}
