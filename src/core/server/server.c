#include "core/server/server.h"

#include <sys/prctl.h>

#include "abi/host.h"
#include "base/lock.h"
#include "core/server/body.h"
#include "core/server/clients.h"
#include "core/server/connection.h"
#include "core/server/pool.h"
#include "core/server/spares.h"
#include "lib/symbol/symbolize.h"

#define TEXT_(value) #value
#define TEXT(value) TEXT_(value)
#define ACCEPTING_THREAD 0 /* among civetweb's thread types */
#define OPTION_SIZE_MAX 256

static struct mg_context *running;

void server_init(void) {
    running = NULL;
    pool_init();
}

static void context_begins(const struct mg_context *context) {
    pool_adopt(context);
}

static void *thread_begins(const struct mg_context *context, int thread_type) {
    /* civetweb has just given the thread a name of its own, by which it could pass for a thread of
     * a program that embeds civetweb too. */
    sys_call(SYS_prctl, PR_SET_NAME, "profhttp-http");
    if (thread_type != ACCEPTING_THREAD)
        symbolize_prepare_thread();
    (void)context;
    return NULL;
}

static void thread_ends(const struct mg_context *context, int thread_type, void *data) {
    (void)context, (void)data;
    if (thread_type == ACCEPTING_THREAD)
        pool_join_workers();
}

static int say_nothing(const struct mg_connection *connection, const char *message) {
    (void)connection, (void)message;
    return 1;
}

/* mg_start() copies its options, and reads the copies without checking that they were made. */
static int stock_for_options(void) {
    size_t count = 0;
    while (mg_get_valid_options()[count].name)
        count++;
    return spares_stock(count, OPTION_SIZE_MAX);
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
                                    TEXT(SILENCE_MAX_MS),
                                    "tcp_nodelay",
                                    "1",
                                    NULL};
    static const struct mg_callbacks callbacks = {.begin_request = connection_answer,
                                                  .log_message = say_nothing,
                                                  .connection_close = connection_ends,
                                                  .http_error = connection_refuse,
                                                  .init_context = context_begins,
                                                  .init_thread = thread_begins,
                                                  .exit_thread = thread_ends,
                                                  .init_connection = connection_begins};
    clients_init();
    bodies_init();
    int r = stock_for_options() ?: pool_open(listener);
    if (r < 0) {
        spares_release();
        return r;
    }
    host->gate_enter();
    errno = 0;
    running = mg_start(&callbacks, NULL, options);
    if (!running)
        r = errno != 0 ? -errno : -EIO;
    if (running && !pool_is_in_control()) {
        mg_stop(TAKE_PTR(running));
        r = -ENOTSUP;
    }
    host->gate_leave();
    spares_release();
    pool_release();
    if (r < 0)
        pool_done();
    return r;
}

bool server_is_running(void) {
    return running != NULL;
}

static void end_threads(void) {
    mg_stop(TAKE_PTR(running));
    pool_done();
}

int64_t server_tend(void) {
    if (!running)
        return NEVER;
    int64_t idle_due = pool_close_if_idle();
    if (idle_due == 0) {
        /* No client is dropped: the last one may not have been closed yet. */
        end_threads();
        host->heap_release_own();
        return NEVER;
    }
    int64_t clients_due = clients_tend();
    return MIN(idle_due, clients_due);
}

void server_stop(void) {
    if (!running)
        return;
    pool_close();
    clients_drop_all();
    end_threads();
}
