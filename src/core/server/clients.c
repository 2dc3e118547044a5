#include "core/server/clients.h"

#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "abi/host.h"
#include "base/lock.h"

/* How long a client may keep a thread waiting while no thread is free for other clients. */
#define PATIENCE_FOR_REQUEST (40 * NS_PER_MS)
#define PATIENCE_FOR_MORE (200 * NS_PER_MS)

/* For a body or an answer that trickles. */
#define TRANSFER_TIME_MAX (120 * NS_PER_S)

/* Descriptors are handed out lowest first, so a search ends at a long run of free ones. */
#define DESCRIPTOR_GAP_MAX TREE_MEMBERS_MAX

struct client {
    int fd; /* 0 for a free place */
    _Atomic int64_t patience_ends, transfer_ends;
};

struct silent_sockets {
    ino_t inodes[2 * CLIENTS_MAX];
    size_t count;
};

static struct {
    struct lock lock;
    struct client all[CLIENTS_MAX];
    atomic_int busy_threads;
    struct silent_sockets silent; /* at the last look */
    int64_t next_look;
} clients;

#define FOREACH_CLIENT(client)                                                                     \
    for (struct client *client = clients.all; client < clients.all + CLIENTS_MAX; client++)

void clients_init(void) {
    memset(&clients, 0, sizeof clients);
}

void clients_count(int change) {
    if (atomic_fetch_add(&clients.busy_threads, change) + change == CLIENTS_MAX)
        host->wake_service();
}

static bool is_connection(int fd) {
    struct sockaddr peer = {0};
    return getpeername(fd, &peer, &(socklen_t){sizeof peer}) == 0 &&
           (peer.sa_family == AF_INET || peer.sa_family == AF_INET6);
}

/* The first TCP connection after the descriptor, or -1. */
static int next_connection(int fd) {
    int free_in_a_row = 0;
    while (free_in_a_row < DESCRIPTOR_GAP_MAX) {
        errno = 0;
        if (is_connection(++fd))
            return fd;
        free_in_a_row = errno == EBADF ? free_in_a_row + 1 : 0;
    }
    return -1;
}

struct client *client_begins(int fd) {
    HOLD(&clients.lock);
    FOREACH_CLIENT(client) {
        if (client->fd == 0) {
            *client = (struct client){fd, NEVER, NEVER};
            return client;
        }
    }
    return NULL;
}

void client_ends(struct client *client) {
    HOLD(&clients.lock);
    client->fd = 0;
}

int client_fd(const struct client *client) {
    return client->fd;
}

void client_progressed(struct client *client) {
    int64_t now = now_ns();
    client->patience_ends = now + PATIENCE_FOR_MORE;
    if (client->transfer_ends == NEVER)
        client->transfer_ends = now + TRANSFER_TIME_MAX;
    else if (now > client->transfer_ends)
        shutdown(client->fd, SHUT_RDWR);
}

void client_waits(struct client *client) {
    client->patience_ends = client->transfer_ends = NEVER;
}

/* For a connection with no whole request yet: drops it if it had nothing to read last time too. */
static void drop_if_silent(int fd, struct silent_sockets *silent) {
    /* Through a copy, since civetweb may close the descriptor and use the number again. */
    _cleanup_(closep) int copy = dup(fd);
    int sock = copy >= 0 ? copy : fd, unread = 0;
    struct stat file;
    if (!is_connection(sock) || fstat(sock, &file) < 0 || ioctl(sock, FIONREAD, &unread) < 0 ||
        unread > 0)
        return;
    for (size_t i = 0; i < clients.silent.count; i++)
        if (clients.silent.inodes[i] == file.st_ino)
            shutdown(sock, SHUT_RDWR);
    if (silent->count < ELEMENTSOF(silent->inodes))
        silent->inodes[silent->count++] = file.st_ino;
}

int64_t clients_tend(void) {
    int64_t now = now_ns();
    if (clients.busy_threads < CLIENTS_MAX)
        return NEVER;
    if (now < clients.next_look)
        return clients.next_look;

    HOLD(&clients.lock);
    struct silent_sockets silent = {0};
    for (int fd = STDERR_FILENO; (fd = next_connection(fd)) >= 0;) {
        const struct client *known = NULL;
        FOREACH_CLIENT(client) {
            if (client->fd == fd)
                known = client;
        }
        if (!known)
            drop_if_silent(fd, &silent);
        else if (known->patience_ends <= now)
            shutdown(fd, SHUT_RDWR);
    }
    clients.silent = silent;
    clients.next_look = now_ns() + PATIENCE_FOR_REQUEST;
    return clients.next_look;
}

void clients_drop_all(void) {
    for (int fd = STDERR_FILENO; (fd = next_connection(fd)) >= 0;)
        shutdown(fd, SHUT_RDWR);
}
