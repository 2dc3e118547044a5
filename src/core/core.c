/* The core's entry point: what the preload's service thread calls. */
#include "abi/abi_version.h"
#include "abi/host.h"
#include "base/clock.h"
#include "core/collect/capture.h"
#include "core/record/recorder.h"
#include "core/render/names.h"
#include "core/routes/routes.h"
#include "core/rpc/forward.h"
#include "core/server/clients.h"
#include "core/server/pool.h"
#include "core/server/server.h"
#include "core/sources/sources.h"
#include "core/sources/wall.h"

/* How long the program waits for captures to be answered: at its end, and when it only needs our
 * threads gone for a moment. */
#define LAST_ANSWERS_WAIT (3 * NS_PER_S)
#define PAUSE_ANSWERS_WAIT (500 * NS_PER_MS)

const struct host *host;

static void init(void) {
    sources_init();
    names_init();
    recorder_init();
    requests_init();
    routes_init();
    clients_init();
    server_init();
}

static void start(void) {
    requests_start();
    captures_set_threads_allowed(true);
    recorder_start();
    if (host->settings->history_wall && wall_feed_history(NULL) < 0)
        host->log_line(LOG_ERROR, "profhttp: PROFHTTP_HISTORY_WALL: cannot start watching threads");
}

static void stop(void) {
    requests_hurry(now_ns() + PAUSE_ANSWERS_WAIT);
    requests_cancel();
    server_stop();
    recorder_stop();
    captures_set_threads_allowed(false);
}

static void flush(bool exiting) {
    recorder_flush(exiting);
    requests_hurry(now_ns() + LAST_ANSWERS_WAIT);
    if (!exiting)
        host->sampler_prepare_exec();
}

_export_ const struct core *profhttp_core_entry(const struct host *given) {
    static const struct core core = {.init = init,
                                     .start = start,
                                     .stop = stop,
                                     .serve = server_start,
                                     .is_serving = server_is_running,
                                     .takes_thread = pool_takes_thread,
                                     .takes_listen = pool_takes_listen,
                                     .takes_accept = pool_takes_accept,
                                     .answer = forward_answer,
                                     .tend = server_tend,
                                     .toggle = recorder_toggle,
                                     .flush = flush};
    if (!streq(given->version, ABI_VERSION))
        return NULL;
    host = given;
    return &core;
}
