#include "core/server/pool.h"

#include <netinet/in.h>
#include <poll.h>
#include <stdio.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

#include "abi/host.h"
#include "base/lock.h"
#include "core/server/clients.h"
#include "core/server/spares.h"

/* Long enough for the requests of one page to share the threads. */
#define IDLE_TIME (700 * NS_PER_MS)

/* For a client that no thread can be started for: how long it waits for another client's thread,
 * and then how long we wait for its request. */
#define WORKER_WAIT (100 * NS_PER_MS)
#define REQUEST_WAIT_MS 200

/* How long a client waits for a worker that is sending its answer, before it gets a new one. */
#define ENDING_WAIT (500 * NS_PER_MS)

/* A worker first allocates a buffer of civetweb's max_request_size. */
#define WORKER_BUFFER_SIZE (16 * KIB)

enum outcome {
    STARTING,
    STARTED,
    OUT_OF_MEMORY
};

struct job {
    void *(*run)(void *);
    void *argument;
    pthread_t thread;
    futex_t outcome; /* of a worker's start */
};

static struct {
    int listener;
    int closing_fd; /* readable once the pool closes */
    int ready_fd;   /* always readable */
    int stand_in;   /* what civetweb takes for its listening socket */

    _Atomic pid_t starter; /* the thread that is in mg_start() */
    const void *context;
    futex_t released;

    struct job acceptor, workers[CLIENTS_MAX];
    unsigned workers_known, workers_started;

    struct lock lock;    /* over accepting a client, and deciding to close */
    futex_t connections; /* accepted, and not yet ended */
    atomic_uint ending;  /* those of them whose answer is ready */
    _Atomic int64_t last_used;
    atomic_bool is_closing;
} pool;

void pool_init(void) {
    memset(&pool, 0, sizeof pool);
    pool.closing_fd = pool.stand_in = -1;
}

/* pthread_create() says EAGAIN also for want of memory, which errno tells apart. */
static int start_thread(pthread_t *thread, void *(*run)(void *), void *argument) {
    errno = 0;
    if (host->pthread_create(thread, NULL, run, argument) == 0)
        return 0;
    return errno == ENOMEM ? -ENOMEM : -EAGAIN;
}

static void *run_acceptor(void *unused) {
    futex_await(&pool.released, 1, NEVER);
    return pool.acceptor.run ? pool.acceptor.run(pool.acceptor.argument) : unused;
}

int pool_open(int listener) {
    pool_init();
    _cleanup_(closep) int closing_fd = eventfd(0, EFD_CLOEXEC);
    _cleanup_(closep) int ready_fd = eventfd(1, EFD_CLOEXEC);
    if (closing_fd < 0 || ready_fd < 0)
        return -errno;
    int r = start_thread(&pool.acceptor.thread, run_acceptor, NULL);
    if (r < 0)
        return r;
    pool.listener = listener;
    pool.closing_fd = take_fd(&closing_fd);
    pool.ready_fd = take_fd(&ready_fd);
    pool.starter = sys_gettid();
    return 0;
}

void pool_adopt(const void *context) {
    pool.context = context;
}

void pool_release(void) {
    /* civetweb's own socket never listens. We put in its place a descriptor that is always ready,
     * so that the accepting thread waits only in pool_takes_accept(), where we can wake it. */
    if (pool.acceptor.run)
        dup2(pool.ready_fd, pool.stand_in);
    close(take_fd(&pool.ready_fd));
    pool.starter = 0;
    pool.last_used = now_ns();
    futex_post(&pool.released);
}

bool pool_is_in_control(void) {
    return pool.acceptor.run && pool.stand_in >= 0;
}

bool pool_takes_thread(pthread_t *id, void *(*run)(void *), void *argument) {
    if (pool.starter != sys_gettid() || !pool.context)
        return false;
    if (argument == pool.context) {
        pool.acceptor.run = run;
        pool.acceptor.argument = argument;
        *id = pool.acceptor.thread;
        return true;
    }
    if (pool.workers_known == CLIENTS_MAX)
        return false;
    pool.workers[pool.workers_known++] = (struct job){run, argument};
    /* civetweb does not join a thread whose id is 0. */
    *id = 0;
    return true;
}

bool pool_takes_listen(int fd) {
    if (pool.starter != sys_gettid())
        return false;
    pool.stand_in = fd;
    return true;
}

static void *run_worker(void *argument) {
    struct job *worker = argument;
    /* Without its buffer, the worker would end and leave its client waiting. */
    bool can_start = spares_stock(1, WORKER_BUFFER_SIZE) == 0;
    worker->outcome = can_start ? STARTED : OUT_OF_MEMORY;
    futex_wake(&worker->outcome);
    if (can_start)
        worker->run(worker->argument);
    spares_release();
    return NULL;
}

static int start_worker(void) {
    struct job *worker = &pool.workers[pool.workers_started];
    worker->outcome = STARTING;
    int r = start_thread(&worker->thread, run_worker, worker);
    if (r < 0)
        return r;
    while (worker->outcome == STARTING)
        futex_wait(&worker->outcome, STARTING, NEVER);
    if (worker->outcome == OUT_OF_MEMORY) {
        pthread_join(worker->thread, NULL);
        return -ENOMEM;
    }
    pool.workers_started++;
    return 0;
}

static bool wait_for_free_worker(int64_t patience_ns) {
    int64_t deadline = now_ns() + patience_ns;
    for (uint32_t count; (count = pool.connections) > pool.workers_started;)
        if (pool.workers_started == 0 || !futex_wait(&pool.connections, count, deadline))
            return false;
    return true;
}

/* Sees to it that a worker will take the connection that was just counted. */
static int provide_worker(void) {
    if (pool.workers_started == pool.workers_known ||
        wait_for_free_worker(pool.ending > 0 ? ENDING_WAIT : 0))
        return 0;
    int r = start_worker();
    return r < 0 && !wait_for_free_worker(WORKER_WAIT) ? r : 0;
}

static void refuse(int client, int code) {
    const char *status = code == -ENOMEM ? "500 Internal Server Error" : "503 Service Unavailable";
    const char *message = code == -ENOMEM ? "out of memory\n" : NO_THREAD_MESSAGE "\n";
    char text[4 * KIB];
    /* Closing with the request unread resets the connection, and the answer may be lost. */
    poll(&(struct pollfd){client, POLLIN}, 1, REQUEST_WAIT_MS);
    for (int i = 0; i < 64 && recv(client, text, sizeof text, MSG_DONTWAIT) > 0; i++)
        continue;
    int size = snprintf(text, sizeof text,
                        "HTTP/1.1 %s\r\nX-Go-Pprof: 1\r\n"
                        "Content-Type: text/plain; charset=utf-8\r\nContent-Length: %zu\r\n"
                        "Connection: close\r\n\r\n%s",
                        status, strlen(message), message);
    send(client, text, size, MSG_NOSIGNAL | MSG_DONTWAIT);
    shutdown(client, SHUT_WR);
    close(client);
}

static int accept_and_count(void) {
    HOLD(&pool.lock);
    if (pool.is_closing)
        return -ECANCELED;
    int client = (int)sys_call(SYS_accept4, pool.listener, NULL, NULL, SOCK_CLOEXEC);
    if (client >= 0)
        pool.connections++;
    return client;
}

bool pool_takes_accept(int fd, void *address, unsigned *size, int *client) {
    if (fd != pool.stand_in)
        return false;
    struct pollfd waits[] = {{pool.listener, POLLIN}, {pool.closing_fd, POLLIN}};
    poll(waits, ELEMENTSOF(waits), -1);

    *client = -1;
    int r = accept_and_count();
    if (r < 0) {
        /* civetweb calls again at once, until mg_stop() has told it to end. */
        sleep_ns(pool.is_closing ? 200 * NS_PER_US : 20 * NS_PER_MS);
        return true;
    }
    int failure = provide_worker();
    if (failure < 0) {
        refuse(r, failure);
        pool_connection_ends(false);
    } else {
        *client = r;
        *(struct sockaddr_in *)address =
            (struct sockaddr_in){AF_INET, htons(r), {htonl(INADDR_LOOPBACK)}};
        *size = sizeof(struct sockaddr_in);
    }
    return true;
}

void pool_answer_is_ready(void) {
    pool.ending++;
}

void pool_connection_ends(bool was_answered) {
    pool.last_used = now_ns();
    bool was_last = --pool.connections == 0;
    if (was_answered)
        pool.ending--;
    futex_wake(&pool.connections);
    if (was_last)
        host->wake_service();
}

/* With the lock held. */
static void stop_accepting(void) {
    pool.is_closing = true;
    eventfd_write(pool.closing_fd, 1);
}

int64_t pool_close_if_idle(void) {
    HOLD(&pool.lock);
    if (pool.connections > 0)
        return NEVER;
    int64_t due = pool.last_used + IDLE_TIME;
    if (now_ns() < due)
        return due;
    stop_accepting();
    return 0;
}

void pool_close(void) {
    HOLD(&pool.lock);
    stop_accepting();
}

void pool_join_workers(void) {
    for (unsigned i = 0; i < pool.workers_started; i++)
        pthread_join(pool.workers[i].thread, NULL);
}

void pool_done(void) {
    /* civetweb joins the accepting thread, if it ever knew of it. */
    if (!pool.acceptor.run)
        pthread_join(pool.acceptor.thread, NULL);
    close(pool.closing_fd);
    pool_init();
}
