#include "core/rpc/forward.h"

#include <poll.h>

#include "abi/host.h"
#include "base/clock.h"
#include "core/rpc/wire.h"
#include "lib/symbol/symbolize.h"

/* After this, even a quick route is slow: the other process may be stopped or hung. */
#define QUICK_ANSWER_TIME (250 * NS_PER_MS)

static answer_fn *answer_request;

void forward_init(answer_fn *answer) {
    answer_request = answer;
}

/* Closes the stream. */
static void answer_stream(int given) {
    _cleanup_(closep) int stream = given;
    _cleanup_(buffer_done) struct buffer strings = {0};
    _cleanup_(request_done) struct request request = {0};
    _cleanup_(response_done) struct response response = {0};
    int r = wire_receive_request(stream, &strings, &request);
    /* Without an answer, the owner would take this process for one that has ended, and would leave
     * it out of a merged profile with no warning. */
    if (r == -ENOMEM)
        wire_send_response(stream, &response_no_memory);
    /* After SIGSTOP and SIGCONT, we may find requests that the owner gave up long ago. */
    if (r == 0 && !request_cancelled(&request)) {
        answer_request(&request, &response);
        wire_send_response(stream, &response);
    }
}

static void *answering_thread(void *stream) {
    symbolize_prepare_thread();
    answer_stream((int)(intptr_t)stream);
    request_ends();
    host->heap_release_own();
    return NULL;
}

void forward_answer(int stream) {
    request_begins();
    if (host->spawn("profhttp-answer", answering_thread, (void *)(intptr_t)stream) < 0) {
        _cleanup_(response_done) struct response refusal = {0};
        respond_error(&refusal, 503, NO_THREAD_MESSAGE);
        wire_send_response(stream, &refusal);
        close(stream);
        request_ends();
    }
}

int forward_explain(int code, pid_t pid, struct error *error) {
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
    int64_t slow_from = now_ns() + QUICK_ANSWER_TIME;
    int stream = host->tree_open(pid);
    int r = stream < 0 ? stream : wire_call_init(&call, pid, stream, request);
    while (r == 0 && (r = wire_call_step(&call, response)) == 0) {
        if (now_ns() >= slow_from && request_take_slow_place(request, &response->error) < 0)
            return -EAGAIN;
        struct pollfd waits[] = {{call.stream, wire_call_events(&call)},
                                 request_watch(request),
                                 {call.hurried ? -1 : requests_hurry_fd(), POLLIN}};
        poll(waits, ELEMENTSOF(waits), 250);
        if (request_cancelled(request))
            return -ECANCELED;
        if (waits[2].revents)
            wire_call_hurry(&call);
    }
    return r < 0 ? forward_explain(r, pid, &response->error) : 0;
}
