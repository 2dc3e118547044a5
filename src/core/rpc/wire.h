/* A request passed from the port's owner to another process of the tree, over a stream of its own.
 * Our threads.
 *
 * The owner sends the request, later perhaps one byte that means "hurry", and closes the stream if
 * its client goes. The member sends WIRE_ALIVE every so often, then WIRE_RESPONSE and the response.
 * Both run the same version of this code. */
#pragma once

#include "base/clock.h"
#include "core/request/exchange.h"

#define WIRE_ALIVE '.'
#define WIRE_RESPONSE 'R'
#define WIRE_SILENCE_MAX (4 * NS_PER_S)

/* The member's side. The request's strings point into storage. */
int wire_receive_request(int stream, struct buffer *storage, struct request *request);
bool wire_owner_is_foreign(int stream);
int wire_send_response(int stream, const struct response *response);

/* The owner's side, which never blocks. */
struct wire_call {
    pid_t pid;
    int stream;
    struct buffer out, in;
    size_t sent;
    int64_t heard_ns;
    bool hurried;
    bool is_foreign; /* some of the answer came from another user */
};

/* Takes the stream. */
int wire_call_init(struct wire_call *call, pid_t pid, int stream, const struct request *request);
void wire_call_done(struct wire_call *call);

/* What to poll the stream for. */
short wire_call_events(const struct wire_call *call);

void wire_call_hurry(struct wire_call *call);

/* Sends and receives what can be. 1: here is the response. 0: not yet. -ETIMEDOUT: the member is
 * silent. -EPIPE: it has gone. */
int wire_call_step(struct wire_call *call, struct response *response);
