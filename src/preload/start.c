/* The constructor. */
#include <arpa/inet.h>
#include <fcntl.h>
#include <stdio.h>

#include "base/file.h"
#include "preload/entry/entry.h"
#include "preload/entry/notice.h"
#include "preload/heap/bindings.h"
#include "preload/heap/peak.h"
#include "preload/heap/pymalloc.h"
#include "preload/heap/separate.h"
#include "preload/interpose/api.h"
#include "preload/interpose/bootstrap.h"
#include "preload/interpose/program_threads.h"
#include "preload/mappings/mappings.h"
#include "preload/runtime/environment.h"
#include "preload/runtime/loader_locks.h"
#include "preload/runtime/log.h"
#include "preload/runtime/next.h"
#include "preload/runtime/process.h"
#include "preload/sampler/interpreters.h"
#include "preload/sampler/quick_clock.h"
#include "preload/sampler/threads.h"
#include "preload/service/core_loader.h"
#include "preload/service/evidence.h"
#include "preload/service/keeper.h"
#include "preload/service/leak_checker.h"
#include "preload/service/service.h"
#include "preload/signals/signals.h"
#include "preload/unwind/walk.h"

static void complain(const char *name, size_t size, const char *takes, bool governs_access) {
    /* Never the value, which may be a secret. */
    if (takes)
        log_message(LOG_ERROR, "%.*s takes %s; %s", (int)size, name, takes,
                    governs_access ? "there will be no server" : "using the default");
    else
        log_message(LOG_ERROR, "%.*s is not a setting; the manual lists those that are",
                    (int)MIN(size, 100), name);
}

static int read_token_file(struct settings *settings) {
    char text[2 * SETTING_TEXT_MAX];
    _cleanup_(closep) int fd = open(settings->token_file, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    ssize_t size = fd < 0 ? -1 : read(fd, text, sizeof text - 1);
    if (size < 0)
        return -errno;
    text[size] = '\0';
    return settings_parse_token(startswith(text, "\xef\xbb\xbf") ?: text, settings);
}

/* Returns why there must be no server, or NULL. */
static const char *check_access(struct settings *settings, struct error *error) {
    if (settings->token_file[0] && settings->token[0])
        return "set PROFHTTP_TOKEN or PROFHTTP_TOKEN_FILE, not both";
    int r = settings->token_file[0] ? read_token_file(settings) : 0;
    if (r < 0) {
        error_format(error, "PROFHTTP_TOKEN_FILE takes a readable file of one line: %s",
                     r == -ENODATA ? "it is empty" : errno_text(r));
        return error->message;
    }
    if (!address_is_loopback(settings->bind) && !settings->token[0] && !settings->insecure)
        return "PROFHTTP_BIND is not a loopback address, which needs PROFHTTP_TOKEN (or "
               "PROFHTTP_INSECURE=1)";
    return NULL;
}

static void announce(const struct settings *settings, enum log_level level) {
    char url[URL_SIZE + 1];
    int size = server_url(url, URL_SIZE);
    if (size < 0)
        return;
    /* With a signal set, the line is one of JSON. */
    if (!settings->signal)
        log_message(level, "serving profiles of process %d at %s", process.pid, url);
    url[size] = '\n';
    int r = settings->address_file[0]
                ? file_write_atomic(settings->address_file, 0644, url, size + 1)
                : 0;
    if (r < 0)
        log_message(LOG_ERROR, "cannot write PROFHTTP_ADDRESS_FILE (%s): %s",
                    settings->address_file, file_error_text(r));
}

static void announce_signal(const struct settings *settings) {
    char url[URL_SIZE], line[512], where[URL_SIZE + 32] = "";
    if (server_url(url, sizeof url) > 0)
        snprintf(where, sizeof where, "; serving profiles at %s", url);
    snprintf(line, sizeof line,
             "{\"event\":\"listening\",\"message\":\"profhttp: signal %d starts and stops a "
             "capture%s\",\"pid\":%d,\"profile_mode\":\"%s\",\"profile_interval\":%d,"
             "\"profile_timeout_s\":%d}",
             settings->signal, where, process.pid, mode_name(settings->mode),
             (int)settings->interval, (int)settings->timeout_s);
    log_line(LOG_INFO, line);
}

static void prepare_settings(struct settings *settings, bool new_tree) {
    if (new_tree) {
        static struct settings scratch _bulky_;
        settings_parse(environ, complain, &scratch);
    }
    environment_anchor_path("PROFHTTP_TOKEN_FILE", settings->token_file);
    environment_anchor_path("PROFHTTP_ADDRESS_FILE", settings->address_file);
    environment_anchor_path("PROFHTTP_OUTPUT", settings->output);
    environment_anchor_path("PROFHTTP_FILE_PREFIX", settings->file_prefix);
    environment_anchor_path("PROFHTTP_DUMP_DIR", settings->dump_dir);
    if (new_tree)
        tree_identity_create(settings, &process.tree);

    struct error error;
    const char *refusal = settings->access_is_bad ? NULL : check_access(settings, &error);
    if (refusal && new_tree && settings->port != PORT_OFF)
        log_message(LOG_ERROR, "no server: %s", refusal);
    settings->access_is_bad |= refusal != NULL;
}

static void start(void) {
    struct settings *settings = &process.settings;
    bool new_tree = !process.inherited_tree;
    /* Each child of a process that stands aside starts a tree, and that process has had its line.
     */
    enum log_level greeting_level = notice_came_from_ancestor() ? LOG_DEBUG : LOG_INFO;
    log_init(settings->log);
    prepare_settings(settings, new_tree);
    environment_fix_preload(core_locate());

    process_adopt();
    process.start_ns = now_ns();
    process.active = true;
    signals_init(settings->signal, service_toggle);
    int r = program_threads_init();
    if (r < 0) {
        process.active = false;
        log_message(LOG_ERROR, "no profiling: %s", errno_text(r));
        return;
    }
    separate_heap_start();
    walk_prepare();
    quick_clock_start();
    if (settings->python) {
        interpreters_start();
        pymalloc_start();
    }
    peak_init(service_wake);
    bool will_serve =
        new_tree ? settings->port != PORT_OFF && !settings->access_is_bad : process.tree.port != 0;
    keeper_start(will_serve || settings->dump_dir[0]);
    evidence_start();
    service_start(new_tree);
    if (will_serve && process.tree.port == 0 && !settings->dump_dir[0])
        keeper_stop();
    environment_publish_tree();

    if (new_tree)
        announce(settings, greeting_level);
    if (new_tree && settings->signal)
        announce_signal(settings);
}

__attribute__((constructor)) static void constructor(int argc, char **argv) {
    if (entry_stands_aside())
        return;
    KEEP_ERRNO;
    next_resolve();
    bootstrap();
    mappings_end_start_up();
    loader_locks_find();
    if (!process.wanted || !environ)
        return;
    bindings_pass_by_wrappers();
    process.argc = argc;
    process.argv = argv;
    working_for_us = true;
    leak_checker_init();
    leak_checker_pause();
    start();
    leak_checker_resume();
    working_for_us = false;
}
