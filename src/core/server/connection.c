#include "core/server/connection.h"

#include <stdio.h>
#include <strings.h>

#include "abi/host.h"
#include "core/routes/routes.h"
#include "core/server/access.h"
#include "core/server/body.h"
#include "core/server/clients.h"
#include "core/server/head.h"
#include "core/server/pool.h"

#define STEP (64 * KIB)
#define SMALL_ANSWER (16 * KIB)

/* Their addresses mark a connection whose answer is ready, and one whose request was unreadable. */
static char answered, refused;

int connection_begins(const struct mg_connection *connection, void **data) {
    (void)connection;
    *data = NULL;
    head_begins();
    clients_count(1);
    return 0;
}

static bool is_absolute(const char *target) {
    return strncasecmp(target, "http://", strlen("http://")) == 0 ||
           strncasecmp(target, "https://", strlen("https://")) == 0;
}

void connection_ends(const struct mg_connection *connection) {
    /* civetweb takes a request for a whole URL as one for a proxy, and gives it no answer. */
    const struct mg_request_info *info = mg_get_request_info(connection);
    if (!mg_get_user_connection_data(connection) && info->request_uri &&
        is_absolute(info->request_uri))
        connection_answer((struct mg_connection *)connection);
    clients_count(-1);
    pool_connection_ends(mg_get_user_connection_data(connection) == &answered);
}

static void write_response(struct mg_connection *connection, struct client *client,
                           const struct response *response, const struct request *request) {
    if (buffer_status(&response->body) < 0)
        response = &response_no_memory;
    char disposition[128] = "", allow[64] = "", ignored[192] = "";
    if (response->filename[0])
        snprintf(disposition, sizeof disposition,
                 "Content-Disposition: attachment; filename=\"%s\"\r\n", response->filename);
    if (response->allow[0])
        snprintf(allow, sizeof allow, "Allow: %s\r\n", response->allow);
    if (response->ignored[0])
        snprintf(ignored, sizeof ignored, "Profhttp-Ignored-Parameters: %s\r\n", response->ignored);

    const char *body = response->body.data;
    size_t size = response->body.size;
    int status = response->status;

    char head[2 * KIB];
    int head_size = snprintf(
        head, sizeof head,
        "HTTP/1.1 %d %s\r\nContent-Type: %s\r\nContent-Length: %zu\r\n%s%s%s%s%s"
        "Content-Security-Policy: %s\r\nX-Content-Type-Options: nosniff\r\n"
        "X-Frame-Options: DENY\r\nReferrer-Policy: same-origin\r\nCache-Control: no-store\r\n"
        "Connection: close\r\n\r\n",
        status, mg_get_response_code_text(NULL, status), response->content_type, size, disposition,
        allow, ignored, status >= 400 ? "X-Go-Pprof: 1\r\n" : "",
        status == 401 ? "WWW-Authenticate: Basic realm=\"profhttp\"\r\n" : "",
        response->policy[0] ? response->policy : "default-src 'none'; frame-ancestors 'none'");
    int ahead = request && request->has_probed ? 1 : 0;
    bool sent = mg_write(connection, head + ahead, head_size - ahead) == head_size - ahead;
    bool with_body = !request || !streq(request->method, "HEAD");
    for (size_t at = 0; sent && with_body && at < size; at += STEP) {
        size_t part = MIN(STEP, size - at);
        if (client)
            client_progressed(client);
        sent = mg_write(connection, body + at, part) == (int)part;
    }
}

static void prepare_response(struct body_reader *reader, struct request *request,
                             struct response *response) {
    struct mg_connection *connection = reader->connection;
    struct credentials credentials = {
        mg_get_header(connection, "Authorization"),
        request->host[0] ? request->host : mg_get_header(connection, "Host"),
        mg_get_header(connection, "Origin"), mg_get_header(connection, "Sec-Fetch-Site"),
        mg_get_header(connection, "Sec-Fetch-Mode")};
    int status =
        access_check(host->settings, &credentials, routes_is_entrance(request), &response->error);
    int r = 0;
    if (status == 0)
        r = body_read(reader, routes_body_limit(request->path), &response->error, &request->body);
    if (status != 0) {
        respond_error(response, status, response->error.message);
    } else if (r < 0) {
        respond_errno(response, r);
    } else {
        client_waits(reader->client);
        routes_answer(request, response);
    }
}

static void mark_answered(struct mg_connection *connection) {
    mg_set_user_connection_data(connection, &answered);
    pool_answer_is_ready();
}

/* A whole URL names the host too, in place of the header. The request then points into *copy. */
static int take_whole_url(const char *url, char **copy, struct request *request) {
    const char *authority = strstr(url, "//") + 2;
    size_t size = strcspn(authority, "/?");
    const char *rest = authority + size;
    if (asprintf(copy, "%.*s%c/%s", (int)size, authority, '\0', rest + (*rest == '/')) < 0) {
        *copy = NULL;
        return -ENOMEM;
    }
    char *path = *copy + size + 1, *query = strchr(path, '?');
    if (query) {
        *query = '\0';
        request->query = query + 1;
    }
    request->host = *copy;
    request->path = path;
    return 0;
}

static int answer(struct mg_connection *connection, struct client *client) {
    const struct mg_request_info *info = mg_get_request_info(connection);
    _cleanup_(response_done) struct response response = {0};
    _cleanup_(request_done) struct request request = {
        .method = info->request_method,
        .path = info->local_uri,
        .query = info->query_string ?: "",
        .accept = mg_get_header(connection, "Accept") ?: "",
        .host = mg_get_header(connection, "Host") ?: "",
        .client_fd = client_fd(client),
    };
    struct body_reader reader;
    body_reader_init(&reader, connection, client);
    _cleanup_(freep) char *url = NULL;
    int r = is_absolute(info->request_uri) ? take_whole_url(info->request_uri, &url, &request) : 0;
    if (r < 0)
        respond_errno(&response, r);
    else
        prepare_response(&reader, &request, &response);
    body_release(&reader);
    /* A small answer fits in the socket's buffer, so no client can make it take long. */
    bool ends_soon = !reader.may_send_more && response.body.size <= SMALL_ANSWER;
    if (ends_soon)
        mark_answered(connection);
    write_response(connection, client, &response, &request);
    if (reader.may_send_more)
        body_discard(&reader);
    if (!ends_soon)
        mark_answered(connection);

    if (host->settings->log == LOG_DEBUG) {
        char line[256];
        snprintf(line, sizeof line, "profhttp: %.8s request answered with %d", request.method,
                 response.status);
        host->log_line(LOG_DEBUG, line);
    }
    return response.status;
}

int connection_answer(struct mg_connection *connection) {
    const struct mg_request_info *info = mg_get_request_info(connection);
    struct client *client = client_begins(info->remote_port);
    if (!client)
        return 503;
    request_begins();
    int status = answer(connection, client);
    client_ends(client);
    request_ends();
    host->heap_release_own();
    return status;
}

int connection_refuse(struct mg_connection *connection, int status, const char *message) {
    /* civetweb cannot read a whole URL with no path or an IPv6 address. connection_ends() can. */
    const char *target = mg_get_request_info(connection)->request_uri;
    if (message && streq(message, "Invalid URI") && target && is_absolute(target))
        return 0;
    _cleanup_(response_done) struct response response = {0};
    error_format(&response.error,
                 "%.200s: send plain HTTP/1.0 or 1.1, with at most 16 KiB of URL and headers",
                 message && message[0] ? message : "the request cannot be read");
    respond_error(&response, status, response.error.message);
    mg_set_user_connection_data(connection, &refused);
    write_response(connection, NULL, &response, NULL);
    return 0;
}
