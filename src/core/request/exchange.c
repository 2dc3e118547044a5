#include "core/request/exchange.h"

#include <stdio.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

#include "base/lock.h"
#include "base/text.h"

#define SIGN_OF_LIFE_INTERVAL NS_PER_S

/* Fewer than the server has threads, so that some are always there for /mode and /metrics. */
#define SLOW_REQUESTS_MAX 20

static struct {
    atomic_uint slow_count;
    futex_t count;
    int hurry_fd;
    atomic_bool cancelled;
} requests;

static const char no_memory[] = "out of memory\n";
const struct response response_no_memory = {500, TYPE_TEXT,
                                            .body = {(char *)no_memory, sizeof no_memory - 1}};

void request_done(struct request *request) {
    buffer_done(&request->body);
    params_done(&request->params);
}

void response_done(struct response *response) {
    buffer_done(&response->body);
}

int respond(struct response *response, const char *content_type) {
    response->status = 200;
    snprintf(response->content_type, sizeof response->content_type, "%s", content_type);
    return buffer_status(&response->body);
}

int respond_json(struct response *response) {
    buffer_putc(&response->body, '\n');
    return respond(response, TYPE_JSON);
}

void respond_error(struct response *response, int status, const char *message) {
    buffer_done(&response->body);
    text_append_plain(&response->body, message);
    buffer_putc(&response->body, '\n');
    respond(response, TYPE_TEXT);
    response->status = status;
    response->filename[0] = response->policy[0] = '\0';
}

static int status_of(int code) {
    switch (-code) {
    case EINVAL:
    case EPERM:
    case ENOTSUP:
        return 400;
    case EACCES:
        return 403;
    case ENOENT:
    case ESRCH:
        return 404;
    case EBUSY:
        return 409;
    case EFBIG:
        return 413;
    case EAGAIN:
    case ECANCELED:
        return 503;
    case ETIMEDOUT:
        return 504;
    default:
        return 500;
    }
}

void respond_errno(struct response *response, int code) {
    if (code == -ECANCELED)
        error_format(&response->error, "the request was cancelled; try again");
    /* A route explains every mistake of the client's. An errno with no sentence came from a system
     * call, so it gets 500 even if it is EINVAL or ENOENT. */
    bool explained = response->error.message[0] && code != -ENOMEM;
    respond_error(response, explained ? status_of(code) : 500,
                  explained ? response->error.message : errno_text(code));
}

static void show_life(struct request *request) {
    if (request->show_life && now_ns() - request->last_sign_ns >= SIGN_OF_LIFE_INTERVAL) {
        request->last_sign_ns = now_ns();
        request->show_life(request);
    }
}

struct pollfd request_watch(const struct request *request) {
    return (struct pollfd){request->client_fd, request->has_probed ? 0 : POLLRDHUP};
}

static bool has_gone(struct request *request) {
    struct pollfd client = request_watch(request);
    if (poll(&client, 1, 0) <= 0)
        return false;
    if (client.revents != POLLRDHUP || request->forwarded)
        return true;
    /* A client that has only ended its sending (nc -N) looks like one that has closed, until it is
     * sent something: the latter then resets the connection. Every answer starts with "HTTP". */
    request->has_probed = send(request->client_fd, "H", 1, MSG_NOSIGNAL | MSG_DONTWAIT) == 1;
    return !request->has_probed;
}

bool request_cancelled(void *context) {
    struct request *request = context;
    show_life(request);
    return requests.cancelled || has_gone(request);
}

int request_wait(struct request *request, int64_t deadline, int fd) {
    while (now_ns() < deadline && !request_cancelled(request)) {
        struct pollfd waits[] = {request_watch(request), {requests.hurry_fd, POLLIN}, {fd, POLLIN}};
        /* Any further byte from the port's owner asks us to stop waiting and answer now. */
        if (request->forwarded)
            waits[0].events |= POLLIN;
        int64_t until = request->show_life ? now_ns() + SIGN_OF_LIFE_INTERVAL : NEVER;
        if (poll(waits, ELEMENTSOF(waits), ms_until(MIN(deadline, until))) < 0 && errno != EINTR)
            return -errno;
        if ((waits[0].revents & POLLIN) || waits[1].revents || waits[2].revents)
            break;
    }
    return request_cancelled(request) ? -ECANCELED : 0;
}

int request_take_slow_place(struct request *request, struct error *error) {
    /* The pid=all request that a piece belongs to has a place already. */
    if (request->has_slow_place || request->is_piece)
        return 0;
    if (++requests.slow_count > SLOW_REQUESTS_MAX) {
        requests.slow_count--;
        return error_set(error, -EAGAIN,
                         "too many captures and other slow requests at once; wait for one to end");
    }
    request->has_slow_place = true;
    return 0;
}

void request_leave_slow_place(struct request *request) {
    if (request->has_slow_place)
        requests.slow_count--;
    request->has_slow_place = false;
}

void requests_init(void) {
    requests.slow_count = 0;
    requests.count = 0;
}

void requests_start(void) {
    requests.cancelled = false;
    requests.hurry_fd = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
}

void request_begins(void) {
    requests.count++;
}

void request_ends(void) {
    if (--requests.count == 0)
        futex_wake(&requests.count);
}

void requests_hurry(int64_t deadline) {
    eventfd_t ignored;
    eventfd_write(requests.hurry_fd, 1);
    futex_await(&requests.count, 0, deadline);
    eventfd_read(requests.hurry_fd, &ignored);
}

int requests_hurry_fd(void) {
    return requests.hurry_fd;
}

void requests_cancel(void) {
    requests.cancelled = true;
    eventfd_write(requests.hurry_fd, 1);
}
