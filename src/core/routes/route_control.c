/* The control page's actions, and /mode. */
#include "abi/host.h"
#include "base/json_writer.h"
#include "core/collect/capture.h"
#include "core/request/json_body.h"
#include "core/routes/handlers.h"
#include "core/sources/heap.h"

static int set_heap_active(bool active, struct error *error) {
    if (heap_profile_check(error) == -ENOTSUP)
        return active ? -EACCES : 0;
    int r = captures_set_heap_active(active);
    if (r == -EBUSY)
        return error_set(error, r,
                         "heap profiling cannot be activated while a guarded CPU capture runs; "
                         "try again when it has ended");
    return r < 0 ? error_set(error, -EIO, "jemalloc refused: %s", errno_text(r)) : 0;
}

static int activate(struct request *request, struct response *response) {
    return set_heap_active(true, &response->error) ?: route_page(request, response);
}

static int deactivate(struct request *request, struct response *response) {
    return set_heap_active(false, &response->error) ?: route_page(request, response);
}

int route_root(struct request *request, struct response *response) {
    static const struct {
        const char *name;
        bool by_post, merges;
        route_fn *answer;
    } actions[] = {
        {"", false, true, route_page},
        {"dump_stats", false, false, route_allocator_stats},
        {"activate", true, false, activate},
        {"deactivate", true, false, deactivate},
        {"dump_jeheap", true, true, route_heap_dump},
        {"dump_sym_mzfg", true, true, route_heap_mzfg},
        {"mem_fg", true, true, route_heap_flame_graph},
        {"time_fg", true, true, route_time_flame_graph},
    };
    const char *name = params_get(&request->params, "action") ?: "";
    bool by_post = streq(request->method, "POST");
    for (size_t i = 0; i < ELEMENTSOF(actions); i++) {
        if (actions[i].by_post != by_post || !streq(actions[i].name, name))
            continue;
        if (request->over_tree && !actions[i].merges)
            return error_set(&response->error, -EINVAL, "%s takes the pid of one process", name);
        return actions[i].answer(request, response);
    }
    return error_set(&response->error, -EINVAL, "unknown action \"%.64s\": %s", name,
                     by_post ? "a form takes activate, deactivate, dump_jeheap, dump_sym_mzfg, "
                               "mem_fg or time_fg"
                             : "GET takes dump_stats alone; the others are sent by POST");
}

static int change_mode(const struct request *request, struct error *error) {
    _cleanup_(json_decrefp) json_t *body = NULL;
    bool active = false;
    int r = json_body_parse(request, error, &body)
                ?: json_body_switch(body, "memory_active", error, &active);
    return r > 0 ? set_heap_active(active, error) : r;
}

int route_mode(struct request *request, struct response *response) {
    int r = streq(request->method, "POST") ? change_mode(request, &response->error) : 0;
    if (r < 0)
        return r;
    struct captures_status captures;
    captures_get_status(&captures);
    struct json_writer json = {.out = &response->body};
    json_begin_object(&json, NULL);
    json_write_bool(&json, "cpu_active", captures.guarded);
    json_write_bool(&json, "memory_available", !captures.heap.unavailable);
    json_write_bool(&json, "memory_active", captures.heap.active);
    json_write_bool(&json, "memory_suspended", captures.heap.suspended);
    json_end_object(&json);
    return respond_json(response);
}
