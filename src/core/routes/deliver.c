#include "core/routes/deliver.h"

#include <stdio.h>
#include <sys/auxv.h>

#include "core/procfs/own_name.h"
#include "core/render/render.h"
#include "core/routes/busiest.h"
#include "core/rpc/merge.h"
#include "core/rpc/wire.h"

static const char *default_format_name(const struct delivery *delivery) {
    return delivery->format_name ? delivery->format_name : "pprof";
}

static int read_option(const struct params *params, const struct shape_option *option,
                       struct error *error, struct shape *shape) {
    size_t cursor = 0;
    for (const char *value; (value = params_next(params, option->parameter, &cursor));) {
        if (!option->repeats)
            return option->set(shape, value, error);
        /* A form sends its empty fields too. */
        int r = value[0] ? option->set(shape, value, error) : 0;
        if (r < 0)
            return r;
    }
    return 0;
}

static int check_format_fits(const char *name, const struct delivery *delivery,
                             struct error *error) {
    if (delivery->is_upload)
        return 0;
    if (delivery->of_allocations && streq(name, "legacy"))
        return error_set(error, -EINVAL, "format=legacy is for CPU profiles");
    if (!delivery->of_allocations && streq(name, "jemalloc"))
        return error_set(error, -EINVAL, "format=jemalloc is for heap profiles");
    return 0;
}

static int read_shape(const struct params *params, const struct delivery *delivery,
                      struct error *error, struct shape *shape) {
    const char *format_name = params_get(params, "format");
    int r = format_name ? check_format_fits(format_name, delivery, error) : 0;
    for (const struct shape_option *option = shape_options; r == 0 && option->flag; option++) {
        bool is_fixed_by_route = option->is_format && delivery->format;
        if (option->parameter && !is_fixed_by_route)
            r = read_option(params, option, error, shape);
    }
    if (delivery->format)
        shape->format = delivery->format;
    if (r == 0 && !shape->format)
        r = format_by_name(default_format_name(delivery), error, &shape->format);
    return r;
}

static int respond_with_piece(const struct request *request, const struct rendering *rendering,
                              struct profile *profile, struct response *response) {
    /* The owner opens no file on the word of another user's process. */
    const char *owner_objects =
        wire_owner_is_foreign(request->client_fd) ? request->owner_objects : NULL;
    proc_own_name(response->process);
    return render_piece(rendering, owner_objects, profile, &response->error, &response->body)
               ?: respond(response, TYPE_BINARY);
}

static int respond_in_format(const struct delivery *delivery, const struct format *format,
                             struct response *response) {
    bool is_default = delivery->format || streq(format->name, default_format_name(delivery));
    if (delivery->filename && is_default)
        snprintf(response->filename, sizeof response->filename, "%s", delivery->filename);
    else if (streq(format->content_type, TYPE_BINARY))
        snprintf(response->filename, sizeof response->filename, "%s%s", delivery->stem,
                 format->extension);
    if (format->policy)
        snprintf(response->policy, sizeof response->policy, "%s", format->policy);
    return respond(response, format->content_type);
}

/* Over the tree, the pieces have read the parameters, and so it is they that warn. */
static void warn_of_ignored(const struct request *request, struct profile *profile,
                            struct response *response) {
    if (request->over_tree)
        return;
    params_list_unread(&request->params, response->ignored, sizeof response->ignored);
    if (response->ignored[0])
        profile_comment(profile, "Warning: this route does not take, and has ignored: %s",
                        response->ignored);
}

/* The viewer is titled by the executable, which may be a script's interpreter or a link's target.
 */
static void name_program(struct profile *profile) {
    if (profile->mapping_count == 0)
        return;
    const char *file = basename(profile_text(profile, profile->mappings[0].path));
    char name[PROCESS_NAME_SIZE];
    proc_own_name(name);
    const char *started_as = (const char *)getauxval(AT_EXECFN) ?: "";
    bool is_by_link = !startswith(file, name) && startswith(basename(started_as), name);
    if (is_by_link || startswith(file, "python"))
        profile_comment(profile, "Program: %s", name);
}

int deliver(struct request *request, const struct delivery *delivery, struct response *response) {
    struct error *error = &response->error;
    _cleanup_(shape_done) struct shape shape = {0};
    _cleanup_(profile_freep) struct profile *profile = NULL;
    int r = read_shape(&request->params, delivery, error, &shape);
    if (r < 0)
        return r;

    request->needs_times = shape_needs_times(&shape);
    bool is_of_this_process = !request->over_tree && !delivery->is_upload;
    struct rendering rendering = {
        .shape = &shape,
        .scope = {.own_addresses = delivery->is_upload,
                  .open_paths = request->over_tree,
                  .perf_map_pid = is_of_this_process ? getpid() : 0,
                  .cancelled = request_cancelled,
                  .context = request},
        .of_allocations = delivery->of_allocations,
    };
    if (request->over_tree)
        r = merge_tree(request, response, &profile, &rendering.scope.closed_mappings);
    else
        r = delivery->collect(request, delivery->context, error, &profile);
    if (r < 0)
        return r;
    if (r > 0)
        return 0; /* Every process refused, and the response holds the first refusal. */

    if (is_of_this_process && !request->forwarded && !params_get(&request->params, "pid"))
        busiest_advise_if_outworked(profile);
    warn_of_ignored(request, profile, response);
    if (request->is_piece)
        return respond_with_piece(request, &rendering, profile, response);
    bool is_page = streq(shape.format->name, "html");
    if (!delivery->is_upload && (is_page || streq(shape.format->name, "pprof")))
        name_program(profile);
    if (is_of_this_process && is_page)
        profile_comment(profile, "pid: %d", getpid());
    return render_profile(&rendering, &profile, error, &response->body)
               ?: respond_in_format(delivery, shape.format, response);
}
