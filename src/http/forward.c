#include "http/forward.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

#include "base/array.h"
#include "capture/names.h"
#include "capture/record_file.h"
#include "host/host.h"
#include "http/routes.h"
#include "http/wire.h"

#define WARNINGS_MAX 16

static void *answer(void *argument) {
    {
        _cleanup_(closep) int stream = (int)(intptr_t)argument;
        _cleanup_(buffer_done) struct buffer strings = {0};
        _cleanup_(request_done) struct request request = {0};
        _cleanup_(response_done) struct response response = {0};
        if (wire_receive_request(stream, &strings, &request) == 0) {
            routes_answer(&request, &response);
            wire_send_response(stream, &response);
        }
    }
    request_ends();
    host->heap_release_own();
    return NULL;
}

void forward_answer(int stream) {
    request_begins();
    if (host->spawn("profhttp-answer", answer, (void *)(intptr_t)stream) < 0) {
        close(stream);
        request_ends();
    }
}

static int explain(int code, pid_t pid, struct error *error) {
    if (code == -ESRCH)
        return error_set(error, code,
                         "process %d is not in this tree; /processes lists those that are", pid);
    if (code == -ETIMEDOUT || code == -EAGAIN)
        return error_set(error, -ETIMEDOUT, "process %d timed out: it is stopped or hung", pid);
    if (code == -EPIPE)
        return error_set(error, -EAGAIN,
                         "process %d ended, or restarted its profiler, before it answered", pid);
    return error_set(error, -EIO, "cannot ask process %d: %s", pid, errno_text(code));
}

int forward_request(struct request *request, pid_t pid, struct response *response) {
    _cleanup_(wire_call_done) struct wire_call call = {.stream = -1};
    int stream = host->tree_open(pid);
    int r = stream < 0 ? stream : wire_call_init(&call, pid, stream, request);
    while (r == 0 && (r = wire_call_step(&call, response)) == 0) {
        struct pollfd waits[] = {{call.stream, wire_call_events(&call)},
                                 {request->client_fd, POLLRDHUP},
                                 {call.hurried ? -1 : requests_hurry_fd(), POLLIN}};
        poll(waits, ELEMENTSOF(waits), 250);
        if (request_cancelled(request))
            return -ECANCELED;
        if (waits[2].revents)
            wire_call_hurry(&call);
    }
    return r < 0 ? explain(r, pid, &response->error) : 0;
}

struct gathering {
    struct request *request;
    struct response *refusal; /* the first, which is the answer if all refuse */
    struct profile *merged, *warnings;
    size_t merged_count;

    struct wire_call *calls;
    struct pollfd *waits;
    size_t count, call_capacity, wait_capacity;

    int joined_fd;
    struct tree_member *members;
    uint64_t last_serial;
    int64_t started_ns;
    bool admits; /* until our own piece is in */
};

static void gathering_done(struct gathering *g) {
    if (g->joined_fd >= 0)
        host->tree_watch(g->joined_fd, false);
    closep(&g->joined_fd);
    for (size_t i = 0; i < g->count; i++)
        wire_call_done(&g->calls[i]);
    free(g->calls);
    free(g->waits);
    free(g->members);
    profile_free(g->merged);
    profile_free(g->warnings);
}

static void warn(struct gathering *g, const char *text) {
    if (g->warnings->comment_count < WARNINGS_MAX)
        profile_comment(g->warnings, "Warning: %s", text);
    else if (g->warnings->comment_count == WARNINGS_MAX)
        profile_comment(g->warnings, "Warning: more processes are missing");
}

static int call_process(struct gathering *g, pid_t pid, int stream) {
    struct error error;
    if (stream < 0) {
        if (stream != -ESRCH && explain(stream, pid, &error))
            warn(g, error.message);
        return 0;
    }
    if (ARRAY_RESERVE(g->calls, g->call_capacity, g->count + 1) < 0 ||
        ARRAY_RESERVE(g->waits, g->wait_capacity, g->count + 4) < 0) {
        close(stream);
        return -ENOMEM;
    }
    g->request->late_ns = now_ns() - g->started_ns;
    return wire_call_init(&g->calls[g->count++], pid, stream, g->request);
}

static int call_newcomers(struct gathering *g) {
    eventfd_t ignored;
    eventfd_read(g->joined_fd, &ignored);
    uint64_t asked_up_to = g->last_serial;
    int r = 0;
    for (size_t i = 0, count = host->tree_list(g->members); r == 0 && i < count; i++) {
        const struct tree_member *member = &g->members[i];
        if (member->serial > asked_up_to)
            r = call_process(g, member->pid, host->tree_open(member->pid));
        g->last_serial = MAX(g->last_serial, member->serial);
    }
    return r;
}

static int take_piece(struct gathering *g, pid_t pid, struct response *piece) {
    struct error error = {0};
    _cleanup_(profile_freep) struct profile *profile = NULL;
    if (piece->status != 200) {
        error_format(&error, "process %d: %.*s", pid, (int)strcspn(buffer_text(&piece->body), "\n"),
                     buffer_text(&piece->body));
        warn(g, error.message);
        if (g->refusal->status == 0) {
            *g->refusal = *piece;
            piece->body = (struct buffer){0};
        }
        return 0;
    }
    int r = format_read(piece->body.data, piece->body.size, &error, &profile)
                ?: record_merge_process(g->merged, profile, pid, piece->process, &error);
    g->merged_count += r == 0;
    if (r < 0 && r != -ENOMEM)
        warn(g, error_message(&error, r));
    return r == -ENOMEM ? r : 0;
}

static int step_call(struct gathering *g, size_t i) {
    struct wire_call *call = &g->calls[i];
    _cleanup_(response_done) struct response piece = {0};
    int r = wire_call_step(call, &piece);
    if (r == 0 || r == -ENOMEM)
        return r;
    pid_t pid = call->pid;
    /* One that never showed life ended before its capture began, and had nothing to give. */
    bool had_begun = call->in.size > 0;
    wire_call_done(call);
    *call = g->calls[--g->count];
    g->admits &= pid != getpid();
    if (r > 0)
        return piece.status == 409 && pid == getpid()
                   ? error_set(&g->refusal->error, -EBUSY, "CPU profiling is already running")
                   : take_piece(g, pid, &piece);
    if ((r != -EPIPE || had_begun) && explain(r, pid, &piece.error))
        warn(g, piece.error.message);
    return 0;
}

static int wait_and_step(struct gathering *g) {
    size_t count = g->count;
    struct pollfd *waits = g->waits;
    for (size_t i = 0; i < count; i++)
        waits[i] = (struct pollfd){g->calls[i].stream, wire_call_events(&g->calls[i])};
    waits[count] = (struct pollfd){g->admits ? g->joined_fd : -1, POLLIN};
    waits[count + 1] = (struct pollfd){g->request->client_fd, POLLRDHUP};
    poll(waits, count + 2, 250);
    if (request_cancelled(g->request))
        return -ECANCELED;

    bool someone_joined = waits[count].revents;
    int r = 0;
    for (size_t i = count; r == 0 && i-- > 0;)
        if (waits[i].revents || now_ns() - g->calls[i].heard_ns > WIRE_SILENCE_MAX)
            r = step_call(g, i);
    /* Our own piece ends early when this process is about to exit. */
    for (size_t i = 0; !g->admits && g->merged_count > 0 && i < g->count; i++)
        wire_call_hurry(&g->calls[i]);
    return r == 0 && someone_joined && g->admits ? call_newcomers(g) : r;
}

/* This process answers as any other does. */
static int call_self(struct gathering *g) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends) < 0)
        return -errno;
    forward_answer(ends[1]);
    return call_process(g, getpid(), ends[0]);
}

int forward_gather(struct request *request, struct response *response, struct profile **out) {
    _cleanup_(gathering_done) struct gathering g = {
        .request = request,
        .refusal = response,
        .merged = profile_new(),
        .warnings = profile_new(),
        .joined_fd = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC),
        .members = calloc(TREE_MEMBERS_MAX, sizeof *g.members),
        .started_ns = now_ns(),
        .admits = true,
    };
    if (!g.merged || !g.warnings || !g.members || g.joined_fd < 0)
        return -ENOMEM;
    int r = host->tree_watch(g.joined_fd, true) ?: call_self(&g) ?: call_newcomers(&g);
    while (r == 0 && g.count > 0)
        r = wait_and_step(&g);
    if (r < 0)
        return r;
    if (g.merged_count == 0)
        return response->status != 0 ? 1 : explain(-ETIMEDOUT, getpid(), &response->error);

    response_done(response);
    profile_comment(g.merged, "Processes: %zu", g.merged_count);
    for (size_t i = 0; i < g.warnings->comment_count; i++)
        profile_comment(g.merged, "%s", profile_text(g.warnings, g.warnings->comments[i]));
    r = profile_status(g.warnings) ?: profile_status(g.merged);
    if (r == 0)
        *out = TAKE_PTR(g.merged);
    return r;
}
