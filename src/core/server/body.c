#include "core/server/body.h"

#include <poll.h>
#include <stdatomic.h>
#include <strings.h>
#include <sys/socket.h>

#include "base/text.h"
#include "core/server/head.h"

#define STEP (64 * KIB)
#define BODIES_SIZE_MAX (96 * MIB)
#define DISCARD_SIZE_MAX (256 * MIB)

static _Atomic size_t bodies_size; /* of all requests together */

void bodies_init(void) {
    bodies_size = 0;
}

static bool expects_continue(struct mg_connection *connection) {
    /* HTTP/1.0 has no interim answers. */
    return mg_get_header(connection, "Expect") &&
           streq(mg_get_request_info(connection)->http_version, "1.1");
}

static long long announced_size(const struct body_reader *reader) {
    return mg_get_request_info(reader->connection)->content_length;
}

static bool is_chunked(const struct body_reader *reader) {
    return strcasecmp(mg_get_header(reader->connection, "Transfer-Encoding") ?: "", "chunked") == 0;
}

static bool has_body(const struct body_reader *reader) {
    return announced_size(reader) > 0 || is_chunked(reader);
}

void body_reader_init(struct body_reader *reader, struct mg_connection *connection,
                      struct client *client) {
    *reader = (struct body_reader){.connection = connection, .client = client};
    reader->decodes_chunks = head_ends() && is_chunked(reader);
    reader->may_send_more = has_body(reader) && !expects_continue(connection);
    /* Otherwise civetweb would wait, after the answer, for the body that we took. */
    if (reader->decodes_chunks)
        mg_disable_connection_keep_alive(connection);
}

/* Returns how many bytes came, 0 at the end, or -1. */
static int receive(const struct body_reader *reader, char *bytes, size_t size) {
    client_progressed(reader->client);
    if (!reader->decodes_chunks)
        return mg_read(reader->connection, bytes, size);
    struct pollfd wait = {client_fd(reader->client), POLLIN};
    int ready;
    do
        ready = poll(&wait, 1, SILENCE_MAX_MS);
    while (ready < 0 && errno == EINTR);
    return ready > 0 ? (int)recv(wait.fd, bytes, size, MSG_DONTWAIT) : -1;
}

static int ended_early(struct body_reader *reader, struct error *error) {
    reader->may_send_more = false;
    if (is_chunked(reader) && !reader->decodes_chunks)
        return error_set(error, -EINVAL,
                         "the chunked body ended early, or has a bad chunk; send it without "
                         "chunk extensions, or with a Content-Length");
    return error_set(error, -EINVAL, "the body ended after %zu bytes, before its end",
                     reader->size);
}

/* These two put up to STEP bytes of the body in room, and return how many: 0 at its end. */

static int read_from_civetweb(struct body_reader *reader, char *room, struct error *error) {
    int size = receive(reader, room, STEP);
    if (size < 0 || (size == 0 && (long long)reader->size < announced_size(reader)))
        return ended_early(reader, error);
    return size;
}

static int read_from_chunks(struct body_reader *reader, char *room, struct error *error) {
    size_t size = 0;
    while (size == 0 && reader->chunks.part != CHUNK_BODY_END) {
        int received = receive(reader, room, STEP);
        if (received <= 0)
            return chunks_data_is_whole(&reader->chunks) ? 0 : ended_early(reader, error);
        size = received;
        int r = chunks_decode(&reader->chunks, room, &size, error);
        if (r < 0)
            return r;
    }
    return (int)size;
}

int body_read(struct body_reader *reader, size_t limit, struct error *error, struct buffer *body) {
    if (!has_body(reader))
        return 0;
    bool too_large = announced_size(reader) > (long long)limit;
    if (!too_large && expects_continue(reader->connection)) {
        mg_printf(reader->connection, "HTTP/1.1 100 Continue\r\n\r\n");
        reader->may_send_more = true;
    }
    while (!too_large) {
        char *room = buffer_reserve(body, STEP);
        if (!room)
            return -ENOMEM;
        int size = reader->decodes_chunks ? read_from_chunks(reader, room, error)
                                          : read_from_civetweb(reader, room, error);
        if (size < 0)
            return size;
        /* Also at the end, where framing in room has overwritten the buffer's final NUL. */
        buffer_commit(body, size);
        if (size == 0) {
            reader->may_send_more = false;
            return 0;
        }
        reader->size += size;
        too_large = reader->size > limit;
        if (atomic_fetch_add(&bodies_size, size) > BODIES_SIZE_MAX && reader->size > STEP)
            return error_set(error, -EAGAIN, "too many uploads at once; wait for one to end");
    }
    return error_set(error, -EFBIG, "the body is too large: this route takes %s at most",
                     text_bytes(limit, AMOUNT_WHOLE).text);
}

void body_release(struct body_reader *reader) {
    bodies_size -= reader->size;
}

void body_discard(struct body_reader *reader) {
    /* Malformed chunks have no end that we could find, so we ask the client to close. */
    if (reader->decodes_chunks)
        shutdown(client_fd(reader->client), SHUT_WR);
    char scrap[16 * KIB];
    for (size_t total = 0; total < DISCARD_SIZE_MAX;) {
        int size = receive(reader, scrap, sizeof scrap);
        if (size <= 0)
            return;
        total += size;
    }
}
