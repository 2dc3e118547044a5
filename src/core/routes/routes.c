#include "core/routes/routes.h"

#include "base/number.h"
#include "core/routes/handlers.h"
#include "core/rpc/forward.h"
#include "lib/format/format.h"

#define SMALL_BODY (64 * KIB)

enum {
    GET = 1 << 0,
    POST = 1 << 1,
    HEAD = 1 << 2,
    READ = GET | HEAD,

    QUICK = 1 << 3,    /* never waits or works for long; any other route needs a slow place */
    MERGES = 1 << 4,   /* takes pid=all */
    OF_TREE = 1 << 5,  /* the owner answers, whatever the pid */
    FORM = 1 << 6,     /* the body holds parameters */
    PREFIX = 1 << 7,   /* it also answers every path below its own */
    ENTRANCE = 1 << 8, /* see routes_is_entrance() */
};

static const struct route {
    const char *path;
    unsigned flags;
    route_fn *answer;
    size_t body_limit;
} table[] = {
    {"/", READ | POST | FORM | ENTRANCE, route_root},
    {"/static/", READ | PREFIX | OF_TREE | QUICK, route_static},
    {"/mode", READ | POST | QUICK, route_mode},
    {"/status", READ | QUICK, route_status},
    {"/metrics", READ | QUICK, route_metrics},
    {"/memory", READ, route_memory},
    {"/deadlocks", READ | MERGES, route_deadlocks},
    {"/history", READ | QUICK, route_history},
    {"/processes", READ | OF_TREE | QUICK, route_processes},
    {"/targets", READ | OF_TREE | QUICK, route_targets},
    {"/cpu", POST | MERGES, route_cpu},
    {"/heap", GET | MERGES, route_profile_heap},
    {"/convert", POST, route_convert, FORMAT_INPUT_LIMIT},
    {"/profiler/start", GET | POST | FORM, route_profiler_start},
    {"/profiler/stop", GET | POST | FORM, route_profiler_stop},
    {"/profile/cpu", GET | MERGES, route_profile_cpu},
    {"/profile/wall", GET | MERGES, route_profile_wall},
    {"/profile/locks", GET | MERGES, route_profile_locks},
    {"/profile/heap", GET | MERGES, route_profile_heap},
    {"/profile/allocs", GET | MERGES, route_profile_allocs},
    {"/profile/peak", GET | MERGES, route_profile_peak},
    {"/profile/mmap", GET | MERGES, route_profile_mmap},
    {"/profile/threads", GET | MERGES, route_profile_threads},
    {"/debug/pprof", READ | ENTRANCE | QUICK, route_go_index},
    {"/debug/pprof/", READ | ENTRANCE | QUICK, route_go_index},
    {"/debug/pprof/profile", GET | MERGES, route_go_profile},
    {"/debug/pprof/heap", GET | MERGES, route_profile_heap},
    {"/debug/pprof/allocs", GET | MERGES, route_profile_allocs},
    {"/debug/pprof/goroutine", GET | MERGES, route_profile_threads},
    {"/debug/pprof/mutex", GET | MERGES, route_go_mutex},
    {"/debug/pprof/block", GET | MERGES, route_go_block},
    {"/debug/pprof/cmdline", READ | QUICK, route_cmdline},
    {"/debug/pprof/symbol", READ | POST, route_symbol, 8 * MIB},
    {"/symbolz", READ | POST, route_symbol, 8 * MIB},
    {"/pprof/profile", GET | MERGES, route_legacy_profile},
    {"/pprof/heap", GET | MERGES, route_legacy_heap},
    {"/pprof/cmdline", READ | QUICK, route_cmdline},
    {"/pprof/symbol", READ | POST, route_symbol, 8 * MIB},
};

void routes_init(void) {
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

/* Whether the query is empty, or is pid=N or pid=all and nothing else. */
static bool at_most_chooses_a_process(const char *query) {
    const char *pid = startswith(query, "pid=");
    uint64_t number;
    return !query[0] || (pid && (streq(pid, "all") || parse_u64(pid, 1, INT32_MAX, &number) == 0));
}

bool routes_is_entrance(const struct request *request) {
    const struct route *route = find_route(request->path);
    return route && (route->flags & ENTRANCE) && streq(request->method, "GET") &&
           at_most_chooses_a_process(request->query);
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

static bool is_quick(const struct route *route, const struct request *request) {
    if (route->answer != route_root)
        return route->flags & QUICK;
    /* Of the actions of "/", only the page itself and the switches of the heap are quick. */
    const char *action = params_get(&request->params, "action") ?: "";
    return !action[0] || streq(action, "activate") || streq(action, "deactivate");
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

    if (!is_quick(route, request))
        r = request_take_slow_place(request, error);
    if (r == 0)
        r = pid != 0 ? forward_request(request, pid, response) : route->answer(request, response);
    request_leave_slow_place(request);
    if (r == -ESRCH && route->answer == route_root && strstr(request->accept, "text/html"))
        return route_gone(request, response);
    if (r == 0 && pid == 0 && !request->over_tree && response->status == 200)
        params_list_unread(&request->params, response->ignored, sizeof response->ignored);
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
