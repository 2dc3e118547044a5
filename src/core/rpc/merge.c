#include "core/rpc/merge.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

#include "abi/host.h"
#include "base/array.h"
#include "core/record/record_file.h"
#include "core/render/names.h"
#include "core/rpc/forward.h"
#include "core/rpc/wire.h"
#include "lib/profile/combine.h"
#include "lib/profile/remarks.h"

struct gathering {
    struct request *request;
    struct response *refusal; /* the first, which is the answer if all refuse */
    struct profile *merged, *foreign;
    struct remarks remarks;
    struct hash_index pids; /* of those that gave a piece: after exec or setuid there is another */
    size_t pid_count;
    struct buffer own_objects;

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
    profile_free(g->foreign);
    remarks_done(&g->remarks);
    hash_index_done(&g->pids);
    buffer_done(&g->own_objects);
}

static void warn_of_failure(struct gathering *g, int code, pid_t pid) {
    struct error error;
    forward_explain(code, pid, &error);
    remarks_warn(&g->remarks, error.message);
}

static int call_process(struct gathering *g, pid_t pid, int stream) {
    if (stream < 0) {
        if (stream != -ESRCH)
            warn_of_failure(g, stream, pid);
        return 0;
    }
    if (ARRAY_RESERVE(g->calls, g->call_capacity, g->count + 1) < 0 ||
        ARRAY_RESERVE(g->waits, g->wait_capacity, g->count + 3) < 0) {
        close(stream);
        return -ENOMEM;
    }
    struct request piece = *g->request;
    piece.late_ns = now_ns() - g->started_ns;
    piece.owner_objects = g->own_objects.data;
    return wire_call_init(&g->calls[g->count++], pid, stream, &piece);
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

static int count_process(struct gathering *g, pid_t pid) {
    uint64_t hash = hash_mix(0, pid);
    size_t cursor = 0;
    for (uint32_t seen; (seen = hash_index_next(&g->pids, hash, &cursor)) != HASH_NONE;)
        if (seen == (uint32_t)pid)
            return 0;
    g->pid_count++;
    return hash_index_add(&g->pids, hash, pid);
}

static void take_refusal(struct gathering *g, pid_t pid, struct response *piece) {
    struct error error;
    const char *text = buffer_text(&piece->body);
    error_format(&error, "process %d: %.*s", pid, (int)strcspn(text, "\n"), text);
    remarks_warn(&g->remarks, error.message);
    if (g->refusal->status == 0) {
        *g->refusal = *piece;
        piece->body = (struct buffer){0};
    }
}

static int take_piece(struct gathering *g, pid_t pid, const struct response *piece,
                      struct profile *sum) {
    struct error error = {0};
    _cleanup_(profile_freep) struct profile *profile = NULL;
    int r = format_read(piece->body.data, piece->body.size, &error, &profile);
    if (r == 0) {
        remarks_take(&g->remarks, profile, pid);
        r = record_merge_process(sum, profile, pid, piece->process, &error)
                ?: count_process(g, pid);
    }
    if (r < 0 && r != -ENOMEM)
        warn_of_failure(g, -EBADMSG, pid);
    return r == -ENOMEM ? r : 0;
}

static int step_call(struct gathering *g, struct wire_call *call) {
    _cleanup_(response_done) struct response piece = {0};
    int r = wire_call_step(call, &piece);
    if (r == 0 || r == -ENOMEM)
        return r;
    pid_t pid = call->pid;
    struct profile *sum = call->is_foreign ? g->foreign : g->merged;
    /* One that never showed life ended before its capture began, and had nothing to give. */
    if (r < 0 && (r != -EPIPE || call->in.size > 0))
        warn_of_failure(g, r, pid);
    wire_call_done(call);
    *call = g->calls[--g->count];
    g->admits &= pid != getpid();
    if (r < 0)
        return 0;
    if (piece.status == 200)
        return take_piece(g, pid, &piece, sum);
    if (piece.status == 409 && pid == getpid())
        return error_set(&g->refusal->error, -EBUSY, "%.*s",
                         (int)strcspn(buffer_text(&piece.body), "\n"), buffer_text(&piece.body));
    take_refusal(g, pid, &piece);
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
            r = step_call(g, &g->calls[i]);
    /* Our own piece ends early when this process is about to exit. */
    for (size_t i = 0; !g->admits && g->pid_count > 0 && i < g->count; i++)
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

/* Other users' mappings come last, so that they can be told from the rest. */
static int finish(struct gathering *g, struct error *error) {
    size_t open_count = g->merged->mapping_count;
    int r = g->foreign->type_count > 0 ? profile_merge(g->merged, g->foreign, NULL, 0, error) : 0;
    g->request->closed_mappings = g->merged->mapping_count - open_count;
    profile_comment(g->merged, "Processes: %zu", g->pid_count);
    remarks_write(&g->remarks, g->merged);
    return r ?: profile_status(g->merged);
}

int gather(struct request *request, struct response *response, struct profile **out) {
    _cleanup_(gathering_done) struct gathering g = {
        .request = request,
        .refusal = response,
        .merged = profile_new(),
        .foreign = profile_new(),
        .joined_fd = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC),
        .members = calloc(TREE_MEMBERS_MAX, sizeof *g.members),
        .started_ns = now_ns(),
        .admits = true,
    };
    if (!g.merged || !g.foreign || !g.members || g.joined_fd < 0)
        return -ENOMEM;
    int r = names_list_objects(&g.own_objects) ?: host->tree_watch(g.joined_fd, true) ?: call_self(&g) ?: call_newcomers(&g);
    while (r == 0 && g.count > 0)
        r = wait_and_step(&g);
    if (r < 0)
        return r;
    if (g.pid_count == 0)
        return response->status != 0 ? 1 : forward_explain(-ETIMEDOUT, getpid(), &response->error);

    response_done(response);
    r = finish(&g, &response->error);
    if (r == 0)
        *out = TAKE_PTR(g.merged);
    return r;
}
