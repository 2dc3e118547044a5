/* Programs that use the same libraries as the profiler, or another profiler. */
#include "awkward.h"

#define UNW_LOCAL_ONLY
#include <civetweb.h>
#include <gperftools/profiler.h>
#include <libunwind.h>
#include <zlib.h>

static int greet(struct mg_connection *connection, void *data) {
    (void)data;
    mg_send_http_ok(connection, "text/plain", 0);
    return 200;
}

static void own_civetweb(void) {
    const char *options[] = {"listening_ports", "127.0.0.1:0", "num_threads", "2", NULL};
    struct mg_server_port port;
    mg_init_library(0);
    struct mg_context *server = mg_start(NULL, NULL, options);
    CHECK(server && mg_get_server_ports(server, 1, &port) == 1);
    mg_set_request_handler(server, "/", greet, NULL);
    for (int i = 0; i < 30; i++) {
        char error[128];
        struct mg_connection *reply =
            mg_download("127.0.0.1", port.port, 0, error, sizeof(error), "GET / HTTP/1.0\r\n\r\n");
        CHECK(reply && mg_get_response_info(reply)->status_code == 200);
        mg_close_connection(reply);
        BURN(0.01);
    }
    mg_stop(server);
    mg_exit_library();
    printf("SIGPIPE is ignored: %d\n", signal(SIGPIPE, SIG_DFL) == SIG_IGN);
}

static void *unwind_and_compress(void *unused) {
    FOR_SECONDS(0.7) {
        void *frames[32];
        unsigned char packed[512];
        uLongf size = sizeof(packed);
        int depth = unw_backtrace(frames, COUNT(frames));
        CHECK(depth >= 2);
        CHECK(compress(packed, &size, (void *)frames, depth * sizeof(*frames)) == Z_OK);
    }
    return unused;
}

static void own_libunwind_and_zlib(void) {
    on_threads(3, unwind_and_compress);
}

static void own_gperftools(void) {
    struct ProfilerState state;
    CHECK(ProfilerStart("own.profile"));
    BURN(1);
    ProfilerGetCurrentState(&state);
    ProfilerStop();
    /* It asks for 100 a second. With the library's ticks there would be 350 or more. */
    printf("own ticks: %d\n", state.samples_gathered >= 70 && state.samples_gathered <= 240);
}

AWKWARD_MAIN({"civetweb", own_civetweb}, {"libunwind-and-zlib", own_libunwind_and_zlib},
             {"gperftools", own_gperftools})
