#include "core/server/server.h"

#include <netinet/in.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#include "abi/host.h"
#include "base/lock.h"
#include "core/server/clients.h"
#include "core/server/connection.h"
#include "lib/symbol/symbolize.h"

#define TEXT_(value) #value
#define TEXT(value) TEXT_(value)
#define ACCEPTING_THREAD 0 /* among civetweb's thread types */
#define DESCRIPTORS_MAX (2 * TREE_MEMBERS_MAX + 1024)

static struct {
    struct mg_context *context;
    int listener;
    futex_t swapped;
} server;

void server_init(void) {
    memset(&server, 0, sizeof server);
}

static bool listens_on(int fd, int port) {
    struct sockaddr_in address = {0};
    int listening = 0;
    getsockname(fd, (struct sockaddr *)&address, &(socklen_t){sizeof address});
    getsockopt(fd, SOL_SOCKET, SO_ACCEPTCONN, &listening, &(socklen_t){sizeof listening});
    return listening && address.sin_family == AF_INET && address.sin_port == htons(port);
}

/* civetweb cannot be handed a socket. So it opens one of its own, on any port, and ours takes that
 * descriptor's place before its accepting thread first looks at it. */
static void swap_listener(const struct mg_context *context) {
    struct mg_server_port bound;
    for (int fd = 3; fd < DESCRIPTORS_MAX && mg_get_server_ports(context, 1, &bound) == 1; fd++)
        if (fd != server.listener && listens_on(fd, bound.port)) {
            dup2(server.listener, fd);
            server.listener = fd;
            break;
        }
    futex_post(&server.swapped);
}

static void *thread_begins(const struct mg_context *context, int thread_type) {
    /* civetweb has just given the thread a name of its own, by which it could pass for a thread of
     * a program that embeds civetweb too. */
    sys_call(SYS_prctl, PR_SET_NAME, "profhttp-http");
    if (thread_type == ACCEPTING_THREAD)
        swap_listener(context);
    else
        symbolize_prepare_thread();
    return NULL;
}

static int say_nothing(const struct mg_connection *connection, const char *message) {
    (void)connection, (void)message;
    return 1;
}

int server_start(int listener) {
    /* Never document_root: with it, civetweb serves files and runs CGI programs. */
    static const char *options[] = {"listening_ports",
                                    "127.0.0.1:0",
                                    "num_threads",
                                    TEXT(CLIENTS_MAX),
                                    "connection_queue",
                                    "4",
                                    "request_timeout_ms",
                                    "10000",
                                    "tcp_nodelay",
                                    "1",
                                    NULL};
    static const struct mg_callbacks callbacks = {.begin_request = connection_answer,
                                                  .log_message = say_nothing,
                                                  .connection_close = connection_ends,
                                                  .http_error = connection_refuse,
                                                  .init_thread = thread_begins,
                                                  .init_connection = connection_begins};
    clients_init();
    connections_init();
    server.listener = listener;
    server.swapped = 0;
    host->gate_enter();
    errno = 0;
    server.context = mg_start(&callbacks, NULL, options);
    int r = 0;
    if (!server.context)
        r = errno != 0 ? -errno : -EIO;
    host->gate_leave();
    if (r == 0 && !futex_await(&server.swapped, 1, now_ns() + 5 * NS_PER_S))
        r = -ETIMEDOUT;
    return r;
}

bool server_is_running(void) {
    return server.context != NULL;
}

void server_stop(void) {
    if (!server.context)
        return;
    /* This wakes civetweb's accepting thread, which could otherwise sleep for two more seconds. */
    shutdown(server.listener, SHUT_RDWR);
    clients_drop_all();
    mg_stop(TAKE_PTR(server.context));
}
