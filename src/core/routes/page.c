/* The control page, the index of Go's routes, and the embedded assets. */
#include <inttypes.h>
#include <stdio.h>

#include "abi/host.h"
#include "base/clock.h"
#include "core/collect/capture.h"
#include "core/procfs/own_name.h"
#include "core/routes/handlers.h"
#include "lib/format/assets.h"
#include "lib/format/writer.h"

struct words {
    char text[48];
};

static struct words describe_span(int64_t ns) {
    struct words words;
    int64_t seconds = MAX(ns, 0) / NS_PER_S;
    if (seconds < 120)
        snprintf(words.text, sizeof words.text, "%" PRId64 " s", seconds);
    else
        snprintf(words.text, sizeof words.text, "%" PRId64 " h %" PRId64 " min", seconds / 3600,
                 seconds / 60 % 60);
    return words;
}

static const char *flag(bool is_set) {
    return is_set ? "yes" : NULL;
}

/* root leads from the page's address to the control page's, whatever prefix a proxy adds. */
static int fill_page(const char *template, const char *root, const struct request *request,
                     struct response *response) {
    struct captures_status captures;
    const struct heap_status *heap = &captures.heap;
    char name[PROCESS_NAME_SIZE], pid[16], query[24];
    captures_get_status(&captures);
    proc_own_name(name);
    snprintf(pid, sizeof pid, "%d", getpid());
    snprintf(query, sizeof query, "?pid=%s", pid);

    /* Links carry a pid only if the user chose one. Without it they lead to whichever process owns
     * the port, so they outlive this one. */
    bool is_chosen = params_get(&request->params, "pid") && !request->over_tree;
    struct words uptime = describe_span(now_ns() - host->start_ns());
    struct words heap_age = describe_span(clock_ns(CLOCK_REALTIME) - heap->active_since_ns);
    const struct template_field fields[] = {
        {"root", root},
        {"version", PROFHTTP_VERSION},
        {"name", name},
        {"executable", host->executable},
        {"pid", pid},
        {"chosen_pid", is_chosen ? pid : NULL},
        {"query", is_chosen ? query : NULL},
        {"asked_pid", params_get(&request->params, "pid")},
        {"has_token", flag(host->settings->token[0])},
        {"over_tree", flag(request->over_tree)},
        {"uptime", uptime.text},
        {"cpu_off", flag(!host->settings->cpu_enabled)},
        {"heap_unavailable", heap->unavailable},
        {"heap_active", flag(heap->active)},
        {"heap_paused", flag(heap->suspended)},
        {"heap_age", heap_age.text},
        {0},
    };
    snprintf(response->policy, sizeof response->policy, "%s", control_policy);
    return template_fill(template, fields, &response->body) ?: respond(response, TYPE_HTML);
}

int route_page(struct request *request, struct response *response) {
    return fill_page("control.html", "./", request, response);
}

int route_gone(struct request *request, struct response *response) {
    int r = fill_page("gone.html", "./", request, response);
    response->status = 404;
    return r;
}

int route_go_index(struct request *request, struct response *response) {
    const char *root = endswith(request->path, "/") ? "../../" : "../";
    return fill_page("go_index.html", root, request, response);
}

int route_static(struct request *request, struct response *response) {
    const char *name = request->path + strlen("/static/");
    if (streq(name, "viewer.html")) {
        snprintf(response->policy, sizeof response->policy, "%s", html_policy);
        return html_write(NULL, &response->error, &response->body) ?: respond(response, TYPE_HTML);
    }
    const struct asset *asset = asset_find(name);
    if (!asset || !asset->is_public)
        return error_set(&response->error, -ENOENT,
                         "there is no asset \"%.200s\"; the viewer is /static/viewer.html", name);
    buffer_puts(&response->body, asset->text);
    return respond(response, asset->content_type);
}
