#include "core/routes/routes.h"

#include <stdatomic.h>

#include "base/number.h"
#include "core/routes/handlers.h"
#include "core/rpc/forward.h"
#include "lib/format/format.h"

/* Fewer than the server has threads, so that some are always there for /mode and /metrics. */
#define SLOW_REQUESTS_MAX 20
#define SMALL_BODY (64 * KIB)

enum {
    GET = 1 << 0,
    POST = 1 << 1,
    HEAD = 1 << 2,
    READ = GET | HEAD,

    SLOW = 1 << 3,     /* may take seconds */
    MERGES = 1 << 4,   /* takes pid=all */
    OF_TREE = 1 << 5,  /* the owner answers, whatever the pid */
    FORM = 1 << 6,     /* the body holds parameters */
    PREFIX = 1 << 7,   /* it also answers every path below its own */
    ENTRANCE = 1 << 8, /* see routes_is_entrance() */
    PROFILE = SLOW | MERGES,
};

static const struct route {
    const char *path;
    unsigned flags;
    route_fn *answer;
    size_t body_limit;
} table[] = {
    {"/", READ | POST | FORM | ENTRANCE, route_root},
    {"/static/", READ | PREFIX | OF_TREE, route_static},
    {"/mode", READ | POST, route_mode},
    {"/status", READ, route_status},
    {"/metrics", READ, route_metrics},
    {"/memory", READ, route_memory},
    {"/processes", READ | OF_TREE, route_processes},
    {"/targets", READ | OF_TREE, route_targets},
    {"/cpu", POST | PROFILE, route_cpu},
    {"/heap", GET | PROFILE, route_profile_heap},
    {"/convert", POST | SLOW, route_convert, FORMAT_INPUT_LIMIT},
    {"/profiler/start", GET | POST | FORM, route_profiler_start},
    {"/profiler/stop", GET | POST | FORM, route_profiler_stop},
    {"/profile/cpu", GET | PROFILE, route_profile_cpu},
    {"/profile/wall", GET | PROFILE, route_profile_wall},
    {"/profile/heap", GET | PROFILE, route_profile_heap},
    {"/profile/allocs", GET | PROFILE, route_profile_allocs},
    {"/profile/peak", GET | PROFILE, route_profile_peak},
    {"/profile/threads", GET | PROFILE, route_profile_threads},
    {"/debug/pprof", READ | ENTRANCE, route_go_index},
    {"/debug/pprof/", READ | ENTRANCE, route_go_index},
    {"/debug/pprof/profile", GET | PROFILE, route_go_profile},
    {"/debug/pprof/heap", GET | PROFILE, route_profile_heap},
    {"/debug/pprof/allocs", GET | PROFILE, route_profile_allocs},
    {"/debug/pprof/goroutine", GET | PROFILE, route_profile_threads},
    {"/debug/pprof/cmdline", READ, route_cmdline},
    {"/debug/pprof/symbol", READ | POST, route_symbol, 8 * MIB},
    {"/symbolz", READ | POST, route_symbol, 8 * MIB},
    {"/pprof/profile", GET | PROFILE, route_legacy_profile},
    {"/pprof/heap", GET | PROFILE, route_legacy_heap},
    {"/pprof/cmdline", READ, route_cmdline},
    {"/pprof/symbol", READ | POST, route_symbol, 8 * MIB},
};

static atomic_uint slow_requests;

void routes_init(void) {
    slow_requests = 0;
    forward_init(routes_answer);
    route_profiler_init();
}

static const struct route *find_route(const char *path) {
    for (const struct route *route = table; route < table + ELEMENTSOF(table); route++) {
        bool is_below = (route->flags & PREFIX) && startswith(path, route->path);
        if (is_below || streq(path, route->path))
            return route;
    }
    return NULL;
}

size_t routes_body_limit(const char *path) {
    const struct route *route = find_route(path);
    return route && route->body_limit ? route->body_limit : SMALL_BODY;
}

bool routes_is_entrance(const struct request *request) {
    const struct route *route = find_route(request->path);
    return route && (route->flags & ENTRANCE) && streq(request->method, "GET") &&
           !request->query[0];
}

/* If the route does not take the method, answers 405 with those that it does, and returns false. */
static bool check_method(const struct route *route, const char *method, struct response *response) {
    static const struct {
        const char *name;
        unsigned flag;
    } methods[] = {{"GET", GET}, {"POST", POST}, {"HEAD", HEAD}};
    for (size_t i = 0; i < ELEMENTSOF(methods); i++)
        if ((route->flags & methods[i].flag) && streq(method, methods[i].name))
            return true;

    char *end = response->allow;
    for (size_t i = 0; i < ELEMENTSOF(methods); i++) {
        if (!(route->flags & methods[i].flag))
            continue;
        if (end > response->allow)
            end = stpcpy(end, ", ");
        end = stpcpy(end, methods[i].name);
    }
    error_format(&response->error, "%s takes %s, not %.16s", route->path, response->allow, method);
    respond_error(response, 405, response->error.message);
    return false;
}

/* Reads pid=, and sets over_tree for pid=all. Returns the process to forward the request to, 0 if
 * this one answers, or a negative errno. */
static pid_t read_target(struct request *request, unsigned flags, struct error *error) {
    const char *text = params_get(&request->params, "pid");
    uint64_t pid;
    if (!text || !text[0] || request->forwarded || (flags & OF_TREE))
        return 0;
    request->over_tree = streq(text, "all");
    if (request->over_tree && !(flags & MERGES) && !streq(request->path, "/"))
        return error_set(error, -EINVAL, "pid=all merges profiles; %s takes the pid of one process",
                         request->path);
    if (request->over_tree)
        return 0;
    if (parse_u64(text, 1, INT32_MAX, &pid) < 0)
        return error_set(error, -EINVAL,
                         "pid takes a number from /processes, or all, not \"%.64s\"", text);
    return (pid_t)pid == getpid() ? 0 : (pid_t)pid;
}

static int run_route(const struct route *route, struct request *request,
                     struct response *response) {
    struct error *error = &response->error;
    bool has_form = (route->flags & FORM) && streq(request->method, "POST");
    int r = params_parse(&request->params, request->query, strlen(request->query), error);
    if (r == 0 && has_form)
        r = params_parse(&request->params, request->body.data, request->body.size, error);
    if (r < 0)
        return r;
    pid_t pid = read_target(request, route->flags, error);
    if (pid < 0)
        return pid;

    /* time_secs makes a capture of a form sent to "/". A piece is not counted, since the pid=all
     * request that it belongs to already is. */
    bool is_slow = (route->flags & SLOW) || params_get(&request->params, "time_secs");
    bool is_counted = is_slow && !request->is_piece;
    if (is_counted && ++slow_requests > SLOW_REQUESTS_MAX)
        r = error_set(error, -EAGAIN,
                      "too many captures and conversions at once; wait for one to end");
    else if (pid != 0)
        r = forward_request(request, pid, response);
    else
        r = route->answer(request, response);
    if (is_counted)
        slow_requests--;
    return r;
}

void routes_answer(struct request *request, struct response *response) {
    const struct route *route = find_route(request->path);
    int r = 0;
    if (!route)
        r = error_set(&response->error, -ENOENT,
                      "there is no route %.200s; open / or /debug/pprof/ for those there are",
                      request->path);
    else if (check_method(route, request->method, response))
        r = run_route(route, request, response);
    if (r < 0)
        respond_errno(response, r);
}
