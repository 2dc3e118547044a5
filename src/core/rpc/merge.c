#include "core/rpc/merge.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

#include "abi/host.h"
#include "base/array.h"
#include "core/render/names.h"
#include "core/rpc/forward.h"
#include "core/rpc/wire.h"
#include "lib/format/format.h"
#include "lib/profile/combine.h"
#include "lib/profile/remarks.h"

struct merge {
    struct request *request;
    struct response *refusal; /* the first, which is the answer if all refuse */
    struct profile *merged;
    struct profile *foreign; /* the pieces of other users' processes */
    struct remarks remarks;
    struct hash_index
        pids; /* that gave a piece; one process gives two if it calls exec or setuid */
    size_t pid_count;
    struct buffer own_objects;
    char ignored[sizeof((struct response *)NULL)->ignored]; /* as our own piece gives them */

    struct wire_call *calls;
    struct pollfd *waits;
    size_t count, call_capacity, wait_capacity;

    int joined_fd; /* readable when a process has joined the tree */
    struct tree_member *members;
    uint64_t last_serial;
    int64_t started_ns;
    bool admits_newcomers; /* true until our own piece is in */
};

static void merge_done(struct merge *merge) {
    if (merge->joined_fd >= 0)
        host->tree_watch(merge->joined_fd, false);
    closep(&merge->joined_fd);
    for (size_t i = 0; i < merge->count; i++)
        wire_call_done(&merge->calls[i]);
    free(merge->calls);
    free(merge->waits);
    free(merge->members);
    profile_free(merge->merged);
    profile_free(merge->foreign);
    remarks_done(&merge->remarks);
    hash_index_done(&merge->pids);
    buffer_done(&merge->own_objects);
}

static void warn_of_failure(struct merge *merge, int code, pid_t pid) {
    struct error error;
    forward_explain(code, pid, &error);
    remarks_warn(&merge->remarks, error.message);
}

static int call_process(struct merge *merge, pid_t pid, int stream) {
    if (stream < 0) {
        if (stream != -ESRCH)
            warn_of_failure(merge, stream, pid);
        return 0;
    }
    if (ARRAY_RESERVE(merge->calls, merge->call_capacity, merge->count + 1) < 0 ||
        ARRAY_RESERVE(merge->waits, merge->wait_capacity, merge->count + 3) < 0) {
        close(stream);
        return -ENOMEM;
    }
    struct request piece = *merge->request;
    piece.late_ns = now_ns() - merge->started_ns;
    piece.owner_objects = merge->own_objects.data;
    return wire_call_init(&merge->calls[merge->count++], pid, stream, &piece);
}

static int call_newcomers(struct merge *merge) {
    eventfd_t ignored;
    eventfd_read(merge->joined_fd, &ignored);
    uint64_t asked_up_to = merge->last_serial;
    int r = 0;
    for (size_t i = 0, count = host->tree_list(merge->members); r == 0 && i < count; i++) {
        const struct tree_member *member = &merge->members[i];
        if (member->serial > asked_up_to)
            r = call_process(merge, member->pid, host->tree_open(member->pid));
        merge->last_serial = MAX(merge->last_serial, member->serial);
    }
    return r;
}

static int count_process(struct merge *merge, pid_t pid) {
    uint64_t hash = hash_mix(0, pid);
    size_t cursor = 0;
    for (uint32_t seen; (seen = hash_index_next(&merge->pids, hash, &cursor)) != HASH_NONE;)
        if (seen == (uint32_t)pid)
            return 0;
    merge->pid_count++;
    return hash_index_add(&merge->pids, hash, pid);
}

static void take_refusal(struct merge *merge, pid_t pid, struct response *piece) {
    struct error error;
    const char *text = buffer_text(&piece->body);
    error_format(&error, "process %d: %.*s", pid, (int)strcspn(text, "\n"), text);
    remarks_warn(&merge->remarks, error.message);
    if (merge->refusal->status == 0) {
        *merge->refusal = *piece;
        piece->body = (struct buffer){0};
    }
}

static int take_piece(struct merge *merge, pid_t pid, const struct response *piece,
                      struct profile *sum) {
    struct error error = {0};
    _cleanup_(profile_freep) struct profile *profile = NULL;
    int r = format_read(piece->body.data, piece->body.size, &error, &profile);
    if (r == 0) {
        remarks_take(&merge->remarks, profile, pid);
        r = profile_merge_process(sum, profile, pid, piece->process, &error)
                ?: count_process(merge, pid);
    }
    if (r < 0 && r != -ENOMEM)
        warn_of_failure(merge, -EBADMSG, pid);
    return r == -ENOMEM ? r : 0;
}

static int step_call(struct merge *merge, struct wire_call *call) {
    _cleanup_(response_done) struct response piece = {0};
    int r = wire_call_step(call, &piece);
    if (r == 0 || r == -ENOMEM)
        return r;
    pid_t pid = call->pid;
    struct profile *sum = call->is_foreign ? merge->foreign : merge->merged;
    /* A process that closed the stream without sending a byte ended before its capture began.
     * Nothing is missing then, so there is no warning. */
    if (r < 0 && (r != -EPIPE || call->in.size > 0))
        warn_of_failure(merge, r, pid);
    wire_call_done(call);
    *call = merge->calls[--merge->count];
    if (pid == getpid())
        merge->admits_newcomers = false;
    if (r < 0)
        return 0;
    if (pid == getpid())
        memcpy(merge->ignored, piece.ignored, sizeof merge->ignored);
    if (piece.status == 200)
        return take_piece(merge, pid, &piece, sum);
    if (piece.status == 409 && pid == getpid())
        return error_set(&merge->refusal->error, -EBUSY, "%.*s",
                         (int)strcspn(buffer_text(&piece.body), "\n"), buffer_text(&piece.body));
    take_refusal(merge, pid, &piece);
    return 0;
}

static int wait_and_step(struct merge *merge) {
    size_t count = merge->count;
    struct pollfd *waits = merge->waits;
    for (size_t i = 0; i < count; i++)
        waits[i] = (struct pollfd){merge->calls[i].stream, wire_call_events(&merge->calls[i])};
    waits[count] = (struct pollfd){merge->admits_newcomers ? merge->joined_fd : -1, POLLIN};
    waits[count + 1] = request_watch(merge->request);
    poll(waits, count + 2, 250);
    if (request_cancelled(merge->request))
        return -ECANCELED;

    bool someone_joined = waits[count].revents;
    int r = 0;
    for (size_t i = count; r == 0 && i-- > 0;)
        if (waits[i].revents || now_ns() - merge->calls[i].heard_ns > WIRE_SILENCE_MAX)
            r = step_call(merge, &merge->calls[i]);
    /* Once our own piece is in, the others need not go on. It comes early if we are about to exit.
     */
    if (!merge->admits_newcomers && merge->pid_count > 0)
        for (size_t i = 0; i < merge->count; i++)
            wire_call_hurry(&merge->calls[i]);
    if (r == 0 && someone_joined && merge->admits_newcomers)
        r = call_newcomers(merge);
    return r;
}

/* This process answers as any other does. */
static int call_self(struct merge *merge) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends) < 0)
        return -errno;
    forward_answer(ends[1]);
    return call_process(merge, getpid(), ends[0]);
}

/* Other users' mappings come last, so that they can be told from the rest. */
static int finish(struct merge *merge, struct error *error, size_t *closed_mappings) {
    size_t open_count = merge->merged->mapping_count;
    int r = 0;
    if (merge->foreign->type_count > 0)
        r = profile_merge(merge->merged, merge->foreign, NULL, 0, error);
    *closed_mappings = merge->merged->mapping_count - open_count;
    profile_comment(merge->merged, "Processes: %zu", merge->pid_count);
    remarks_write(&merge->remarks, merge->merged);
    return r ?: profile_status(merge->merged);
}

int merge_tree(struct request *request, struct response *response, struct profile **out,
               size_t *closed_mappings) {
    _cleanup_(merge_done) struct merge merge = {
        .request = request,
        .refusal = response,
        .merged = profile_new(),
        .foreign = profile_new(),
        .joined_fd = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC),
        .members = calloc(TREE_MEMBERS_MAX, sizeof *merge.members),
        .started_ns = now_ns(),
        .admits_newcomers = true,
    };
    if (!merge.merged || !merge.foreign || !merge.members || merge.joined_fd < 0)
        return -ENOMEM;
    int r = names_list_objects(&merge.own_objects);
    if (r == 0)
        r = host->tree_watch(merge.joined_fd, true);
    if (r == 0)
        r = call_self(&merge) ?: call_newcomers(&merge);
    while (r == 0 && merge.count > 0)
        r = wait_and_step(&merge);
    if (r < 0)
        return r;
    if (merge.pid_count == 0 && response->status != 0)
        return 1;
    if (merge.pid_count == 0)
        return forward_explain(-ETIMEDOUT, getpid(), &response->error);

    response_done(response);
    memcpy(response->ignored, merge.ignored, sizeof response->ignored);
    r = finish(&merge, &response->error, closed_mappings);
    if (r == 0)
        *out = TAKE_PTR(merge.merged);
    return r;
}
