/* Reading a request's body. civetweb's threads. */
#pragma once

#include <civetweb.h>

#include "base/buffer.h"
#include "core/server/chunks.h"
#include "core/server/clients.h"

/* How long a client may send nothing. */
#define SILENCE_MAX_MS 10000

struct body_reader {
    struct mg_connection *connection;
    struct client *client;
    bool decodes_chunks; /* from the socket; otherwise civetweb reads for us */
    bool may_send_more;  /* the client */
    struct chunks chunks;
    size_t size; /* so far */
};

/* Before the first request. */
void bodies_init(void);

/* Once civetweb has read the head. */
void body_reader_init(struct body_reader *reader, struct mg_connection *connection,
                      struct client *client);

/* Reads the body, if there is one. It counts towards the limit on all bodies together, until
 * body_release(). */
int body_read(struct body_reader *reader, size_t limit, struct error *error, struct buffer *body);
void body_release(struct body_reader *reader);

/* After the answer. Closing with bytes unread resets the connection, and the client may never see
 * the answer. */
void body_discard(struct body_reader *reader);
