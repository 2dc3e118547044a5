#include "core/rpc/wire.h"

#include <poll.h>
#include <sys/socket.h>

#include "lib/format/format.h"

#define STRINGS_SIZE_MAX (256 * KIB)

/* Followed by the six strings, each with its NUL, and the body. */
struct request_header {
    uint64_t strings_size, body_size;
    int64_t late_ns;
    uint64_t is_piece;
};

#define RESPONSE_HEAD_SIZE offsetof(struct response, error)

static int transfer(int stream, void *data, size_t size, bool sending) {
    for (char *next = data; size > 0;) {
        struct pollfd wait = {stream, sending ? POLLOUT : POLLIN};
        ssize_t done =
            sending ? send(stream, next, size, MSG_NOSIGNAL) : recv(stream, next, size, 0);
        if (done == 0 || (done < 0 && errno != EAGAIN && errno != EINTR))
            return -EPIPE;
        if (done < 0 && poll(&wait, 1, (int)(WIRE_SILENCE_MAX / NS_PER_MS)) == 0)
            return -ETIMEDOUT;
        next += MAX(done, 0);
        size -= MAX(done, 0);
    }
    return 0;
}

static int receive_into(int stream, size_t size, struct buffer *out) {
    char *room = buffer_reserve(out, size);
    int r = room ? transfer(stream, room, size, false) : -ENOMEM;
    if (r == 0)
        buffer_commit(out, size);
    return r;
}

static void send_sign_of_life(const struct request *request) {
    send(request->client_fd, (char[]){WIRE_ALIVE}, 1, MSG_NOSIGNAL | MSG_DONTWAIT);
}

int wire_receive_request(int stream, struct buffer *storage, struct request *request) {
    struct request_header header;
    int r = transfer(stream, &header, sizeof header, false);
    if (r < 0 || header.strings_size > STRINGS_SIZE_MAX || header.body_size > FORMAT_INPUT_LIMIT)
        return r ?: -EBADMSG;
    r = receive_into(stream, header.strings_size, storage)
            ?: receive_into(stream, header.body_size, &request->body);
    if (r < 0)
        return r;

    const char **strings[] = {&request->method, &request->path, &request->query,
                              &request->accept, &request->host, &request->owner_objects};
    for (size_t i = 0, at = 0; i < ELEMENTSOF(strings); i++) {
        *strings[i] = storage->data + MIN(at, storage->size);
        at += strlen(*strings[i]) + 1;
    }

    request->client_fd = stream;
    request->forwarded = true;
    request->show_life = send_sign_of_life;
    request->is_piece = header.is_piece;
    request->late_ns = header.late_ns;
    return 0;
}

bool wire_owner_is_foreign(int stream) {
    struct ucred owner;
    return getsockopt(stream, SOL_SOCKET, SO_PEERCRED, &owner, &(socklen_t){sizeof owner}) < 0 ||
           owner.uid != getuid() || owner.uid != geteuid();
}

int wire_send_response(int stream, const struct response *response) {
    if (buffer_status(&response->body) < 0)
        response = &response_no_memory;
    char head[1 + RESPONSE_HEAD_SIZE + sizeof(size_t)] = {WIRE_RESPONSE};
    memcpy(mempcpy(head + 1, response, RESPONSE_HEAD_SIZE), &response->body.size, sizeof(size_t));
    return transfer(stream, head, sizeof head, true)
               ?: transfer(stream, response->body.data, response->body.size, true);
}

int wire_call_init(struct wire_call *call, pid_t pid, int stream, const struct request *request) {
    *call = (struct wire_call){.pid = pid, .stream = stream, .heard_ns = now_ns()};
    setsockopt(stream, SOL_SOCKET, SO_PASSCRED, &(int){1}, sizeof(int));
    const char *strings[] = {request->method, request->path, request->query,
                             request->accept, request->host, request->owner_objects ?: ""};
    struct request_header header = {0, request->body.size, request->late_ns, request->over_tree};
    for (size_t i = 0; i < ELEMENTSOF(strings); i++)
        header.strings_size += strlen(strings[i]) + 1;
    buffer_append(&call->out, &header, sizeof header);
    for (size_t i = 0; i < ELEMENTSOF(strings); i++)
        buffer_append(&call->out, strings[i], strlen(strings[i]) + 1);
    buffer_append(&call->out, request->body.data, request->body.size);
    return buffer_status(&call->out);
}

void wire_call_done(struct wire_call *call) {
    closep(&call->stream);
    call->stream = -1;
    buffer_done(&call->out);
    buffer_done(&call->in);
}

short wire_call_events(const struct wire_call *call) {
    return call->sent < call->out.size ? POLLIN | POLLOUT : POLLIN;
}

void wire_call_hurry(struct wire_call *call) {
    if (!call->hurried)
        buffer_putc(&call->out, '!');
    call->hurried = true;
}

/* A member may have less privilege than we have: nothing of its goes into a header unchecked. */
static void clean_field(char *text, size_t size) {
    text[size - 1] = '\0';
    for (; *text; text++)
        if (*text < ' ' || *text > '~' || *text == '"')
            *text = '_';
}

static int take_response(struct buffer *in, struct response *response) {
    size_t start = strspn(buffer_text(in), (char[]){WIRE_ALIVE, '\0'}), body_size;
    size_t body_start = start + 1 + RESPONSE_HEAD_SIZE + sizeof body_size;
    if (in->size < body_start)
        return 0;
    memcpy(&body_size, in->data + body_start - sizeof body_size, sizeof body_size);
    if (in->data[start] != WIRE_RESPONSE || body_size > FORMAT_OUTPUT_LIMIT)
        return -EBADMSG;
    if (in->size - body_start < body_size)
        return 0;

    memcpy(response, in->data + start + 1, RESPONSE_HEAD_SIZE);
    clean_field(response->content_type, sizeof response->content_type);
    clean_field(response->filename, sizeof response->filename);
    clean_field(response->policy, sizeof response->policy);
    clean_field(response->allow, sizeof response->allow);
    clean_field(response->ignored, sizeof response->ignored);
    response->process[sizeof response->process - 1] = '\0';
    memmove(in->data, in->data + body_start, body_size);
    buffer_truncate(in, body_size);
    buffer_done(&response->body);
    response->body = *in;
    *in = (struct buffer){0};
    return response->status >= 200 && response->status <= 599 ? 1 : -EBADMSG;
}

/* A member can change its user at any time, so the kernel says who sent each part. */
static ssize_t receive_part(struct wire_call *call, struct iovec room) {
    union {
        char bytes[CMSG_SPACE(sizeof(struct ucred))];
        struct cmsghdr header;
    } control = {0};
    struct msghdr message = {.msg_iov = &room,
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = sizeof control};
    ssize_t size = recvmsg(call->stream, &message, 0);
    struct ucred sender;
    memcpy(&sender, control.bytes + CMSG_LEN(0), sizeof sender);
    bool is_our_user = control.header.cmsg_type == SCM_CREDENTIALS &&
                       (sender.uid == getuid() || sender.uid == geteuid());
    if (size > 0 && !is_our_user)
        call->is_foreign = true;
    return size;
}

static void send_part(struct wire_call *call) {
    size_t left = call->out.size - call->sent;
    if (left == 0)
        return;
    ssize_t size = send(call->stream, call->out.data + call->sent, left, MSG_NOSIGNAL);
    if (size <= 0)
        return;
    call->sent += size;
    /* A member that takes in a long request is alive. The one byte that hurries it proves nothing,
     * since it fits into the socket even if the member is stopped. */
    if (!call->hurried)
        call->heard_ns = now_ns();
}

int wire_call_step(struct wire_call *call, struct response *response) {
    send_part(call);
    for (;;) {
        size_t room_size = MAX(call->in.size, KIB);
        char *room =
            call->in.size <= FORMAT_OUTPUT_LIMIT ? buffer_reserve(&call->in, room_size) : NULL;
        if (!room)
            return -ENOMEM;
        ssize_t size = receive_part(call, (struct iovec){room, room_size});
        if (size < 0 && errno == EAGAIN)
            return now_ns() - call->heard_ns > WIRE_SILENCE_MAX ? -ETIMEDOUT : 0;
        if (size <= 0)
            return -EPIPE;
        buffer_commit(&call->in, size);
        call->heard_ns = now_ns();
        int r = take_response(&call->in, response);
        if (r != 0)
            return r;
    }
}
