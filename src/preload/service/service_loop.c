#include "preload/service/service_loop.h"

#include <poll.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#include "preload/heap/allocator.h"
#include "preload/heap/control.h"
#include "preload/heap/peak.h"
#include "preload/heap/system.h"
#include "preload/runtime/gate.h"
#include "preload/runtime/loader_locks.h"
#include "preload/runtime/log.h"
#include "preload/runtime/own_threads.h"
#include "preload/runtime/process.h"
#include "preload/runtime/sigset.h"
#include "preload/service/core_loader.h"
#include "preload/service/end_watch.h"
#include "preload/service/evidence.h"
#include "preload/service/keeper.h"
#include "preload/service/shortage.h"
#include "preload/tree/link.h"
#include "preload/tree/owner.h"
#include "preload/tree/role.h"

#define LEAVING_TIME (200 * NS_PER_MS)
#define CHILD_WATCH_DELAY (20 * NS_PER_MS)
#define LOADER_WAIT (10 * NS_PER_S)
#define LOADER_WAIT_AHEAD (200 * NS_PER_MS)

struct service_loop loop;
static atomic_bool core_is_loaded; /* unlike the above, a fork child keeps it */

struct service {
    struct role role;
    struct end_watch end_watch;
    struct ear ear;
    int toggle_fd;
    const struct core *core; /* once it is started */
    struct error core_failure;
};

void service_loop_post(enum service_event event) {
    loop.events |= event;
    bell_ring(&loop.bell);
}

/* Enters the gate with the loader's locks in hand. Gives up if the program waits for us. */
static bool enter_loader(int64_t patience) {
    int64_t deadline = now_ns() + patience;
    for (int64_t pause = 50 * NS_PER_US;; pause = MIN(pause * 2, 2 * NS_PER_MS)) {
        gate_enter();
        if (loader_locks_try())
            return true;
        gate_leave();
        if (now_ns() > deadline || (loop.events & (EVENT_STOP | EVENT_EXIT | EVENT_EXEC)))
            return false;
        sleep_ns(pause);
    }
}

static void leave_loader(void) {
    loader_locks_release();
    gate_leave();
}

void service_loop_load_ahead(void) {
    if (core_is_loaded)
        return;
    uint64_t mask = signals_block(EVERY_SIGNAL);
    if (enter_loader(LOADER_WAIT_AHEAD)) {
        core_load_ahead();
        leave_loader();
    }
    signals_restore(mask);
}

static const struct core *load_core(struct error *error) {
    if (core_is_loaded)
        return core_load(error);
    if (!enter_loader(LOADER_WAIT)) {
        error_format(error, "cannot load the profiler's core: the program holds the loader's lock");
        return NULL;
    }
    const struct core *core = core_load(error);
    leave_loader();
    core_is_loaded = core != NULL;
    return core;
}

static bool start_core(struct service *service) {
    if (service->core)
        return true;
    loop.uses_core = true;
    if (allocator_choice.is_glibc)
        system_limit_glibc_arenas();
    heap_exclude_thread();
    service->core = load_core(&service->core_failure);
    if (!service->core)
        return false;
    if (!loop.core_is_initialised)
        service->core->init();
    loop.core_is_initialised = true;
    service->core->start();
    return true;
}

static void found_tree(struct service *service) {
    const struct settings *settings = &process.settings;
    if (settings->port == PORT_OFF || settings->access_is_bad)
        return;
    bool is_default = settings->port == PORT_UNSET;
    int wanted = is_default ? PORT_DEFAULT : settings->port;
    int port = role_found(&service->role, wanted);
    if (port == -EADDRINUSE && is_default)
        port = role_found(&service->role, 0);
    if (port > 0)
        process.tree.port = port;
    else
        error_format(&loop.failure, "no server: cannot listen on port %d: %s; see %s", wanted,
                     errno_text(port), port == -EADDRNOTAVAIL ? "PROFHTTP_BIND" : "PROFHTTP_PORT");
}

static int set_up(struct service *service) {
    const struct settings *settings = &process.settings;
    role_init(&service->role, &process.tree, settings->bind, !settings->access_is_bad,
              loop.was_owner);
    end_watch_init(&service->end_watch, process_founded_tree() ? 0 : CHILD_WATCH_DELAY);
    int r = own_thread_isolate();
    if (r < 0)
        return error_set(
            &loop.failure, r,
            "no server: the system refuses close_range and unshare (%s), so the "
            "profiler cannot have descriptors of its own; PROFHTTP_ENABLE=0 avoids this",
            errno_text(r));
    r = bell_listen(&service->ear, &loop.bell);
    if (r < 0)
        return error_set(&loop.failure, r, "no server: signalfd: %s; PROFHTTP_ENABLE=0 avoids this",
                         errno_text(r));
    /* For a program that blocks the signal in all its threads. */
    service->toggle_fd = settings->signal ? signal_open(settings->signal) : -1;

    if (loop.founds)
        found_tree(service);
    else if (process.tree.port != 0 && (r = role_find(&service->role)) < 0 && r != -EADDRINUSE)
        error_format(&loop.failure, "no server in process %d for now: %s", process.pid,
                     errno_text(r));

    /* profhttp list finds us by this. */
    char name[16] = "profhttp:off";
    if (process.tree.port != 0)
        snprintf(name, sizeof name, "profhttp:%d", (int)process.tree.port);
    sys_call(SYS_prctl, PR_SET_NAME, name);

    loop.writes_files = settings->output[0] || settings->signal;
    bool needs_core = loop.core_is_initialised || settings->output[0] || settings->history_wall;
    if (needs_core && !start_core(service))
        loop.failure = service->core_failure;
    return process.tree.port != 0 || loop.writes_files || settings->dump_dir[0] ? 0 : -ECANCELED;
}

/* With no core there is no HTTP server, but the client can still learn why. */
static void refuse_client(int listener, const char *status, const char *reason) {
    _cleanup_(closep) int client = accept4(listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    char text[1024];
    if (client < 0) {
        sleep_ns(50 * NS_PER_MS);
        return;
    }
    poll(&(struct pollfd){client, POLLIN}, 1, 200);
    while (recv(client, text, sizeof text, 0) == sizeof text)
        continue;
    int size = snprintf(text, sizeof text,
                        "HTTP/1.0 %s\r\nX-Go-Pprof: 1\r\n"
                        "Content-Type: text/plain; charset=utf-8\r\n\r\n%s\n",
                        status, reason);
    send(client, text, size, MSG_NOSIGNAL);
}

static void start_server(struct service *service) {
    int r = start_core(service) ? service->core->serve(service->role.listener) : -ELIBACC;
    if (r == 0)
        return;
    if (r == -EAGAIN) {
        refuse_client(service->role.listener, "503 Service Unavailable", NO_THREAD_MESSAGE);
        return;
    }
    if (service->core)
        error_format(&service->core_failure, "cannot start the profiler's server: %s",
                     errno_text(r));
    refuse_client(service->role.listener, "500 Internal Server Error",
                  service->core_failure.message);
}

static void work_on_tree(struct service *service) {
    int stream = role_work(&service->role);
    if (owner_is_short())
        shortage_announce();
    if (stream < 0)
        return;
    /* Either the program sees this and waits for the answer, or we see that it is leaving. Nothing
     * may start then: no thread can, during an exec. If we live on, the exec has failed. */
    loop.uses_core = true;
    int64_t patience = loop.leaving_at + LEAVING_TIME - now_ns();
    if (patience > 0)
        sleep_ns(patience);
    if (start_core(service))
        service->core->answer(stream);
    else
        close(stream);
}

/* False once the thread is to end. */
static bool handle_events(struct service *service) {
    unsigned events = atomic_exchange(&loop.events, 0);
    for (unsigned toggles = atomic_exchange(&loop.toggles, 0); toggles > 0; toggles--) {
        if (start_core(service))
            service->core->toggle();
        else
            log_message(LOG_ERROR, "%s", service->core_failure.message);
    }
    if (events & (EVENT_EXIT | EVENT_EXEC)) {
        evidence_remove();
        if (service->core)
            service->core->flush(events & EVENT_EXIT);
        futex_post(&loop.flushes);
    }
    if (service->role.must_give_way || (events & EVENT_GIVE_WAY)) {
        loop.away_until = now_ns() + SHORTAGE_TIME;
        loop.gave_way = true;
        log_thread_stop();
        return false;
    }
    return !(events & EVENT_STOP);
}

static void end_process_if_over(struct service *service) {
    if (!end_watch_look(&service->end_watch))
        return;
    if (evidence_begin_leaving())
        evidence_remove();
    if (service->core)
        service->core->flush(true);
    sys_call(SYS_exit_group, service->end_watch.status);
}

static void wait_and_work(struct service *service) {
    struct role *role = &service->role;
    if (now_ns() >= role->retry_at)
        role_find(role);
    loop.was_owner = role->state == ROLE_OWNER;

    int64_t deadline = peak_check(), core_due = service->core ? service->core->tend() : NEVER;
    deadline = MIN(MIN(deadline, core_due), role->retry_at);
    int64_t history_due = keeper_tend();
    deadline = MIN(deadline, MIN(history_due, service->end_watch.due));
    int64_t evidence_due = evidence_tend();
    deadline = MIN(deadline, evidence_due);
    bool is_serving = service->core && service->core->is_serving();
    struct pollfd waits[] = {{service->ear.fd, POLLIN},
                             {service->toggle_fd, POLLIN},
                             {role->fd, POLLIN},
                             {is_serving ? -1 : role->listener, POLLIN},
                             {service->end_watch.fd, POLLIN}};
    /* poll() refuses more entries than RLIMIT_NOFILE, which sandboxes set to 0. */
    if (poll(waits, ELEMENTSOF(waits), ms_until(deadline)) < 0 && errno != EINTR)
        sleep_ns(100 * NS_PER_MS);

    bell_attend(&service->ear, waits[0].revents, loop.events != 0);
    if (waits[1].revents && signal_take(service->toggle_fd))
        loop.toggles++;
    if (waits[2].revents)
        work_on_tree(service);
    if (waits[3].revents)
        start_server(service);
    if (waits[4].revents || now_ns() >= service->end_watch.due)
        end_process_if_over(service);
}

void *service_loop(void *unused) {
    struct service service = {0};
    int r = set_up(&service);
    loop.was_owner = service.role.state == ROLE_OWNER;
    futex_post(&loop.settled);
    while (r == 0 && handle_events(&service))
        wait_and_work(&service);

    if (service.core)
        service.core->stop();
    evidence_put_down();
    bell_stop_listening(&service.ear);
    futex_post(&loop.flushes);
    return unused;
}
