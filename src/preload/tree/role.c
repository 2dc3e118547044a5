#include "preload/tree/role.h"

#include <errno.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "base/file.h"
#include "preload/tree/link.h"
#include "preload/tree/owner.h"

#define RETRY_DELAY_MIN (2 * NS_PER_MS)
#define RETRY_DELAY_MAX (4 * NS_PER_S)
#define ELDERS_TURN (250 * NS_PER_MS)

void role_init(struct role *role, const struct tree_identity *tree, struct in6_addr address,
               bool may_own, bool was_owner) {
    *role = (struct role){tree, address, may_own, .fd = -1, .listener = -1, .retry_at = NEVER};
    role->has_priority = was_owner || tree->founder_pid == (uint64_t)getpid();
    role->first_parent = getppid();
    role->claim_at = NEVER;
    owner_reset();
}

static int listen_on(struct in6_addr host, int *port) {
    union {
        struct sockaddr any;
        struct sockaddr_in ipv4;
        struct sockaddr_in6 ipv6;
    } address = {.ipv6 = {.sin6_family = AF_INET6, .sin6_port = htons(*port), .sin6_addr = host}};
    bool is_ipv4 = IN6_IS_ADDR_V4MAPPED(&host);
    if (is_ipv4)
        address.ipv4 = (struct sockaddr_in){AF_INET, htons(*port), {host.s6_addr32[3]}};
    socklen_t size = is_ipv4 ? sizeof address.ipv4 : sizeof address.ipv6;
    _cleanup_(closep) int fd =
        socket(address.any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) < 0)
        return -errno;
    if (!is_ipv4 && setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &(int){0}, sizeof(int)) < 0)
        return -errno;
    if (bind(fd, &address.any, size) < 0 || listen(fd, 512) < 0 ||
        getsockname(fd, &address.any, &size) < 0)
        return -errno;
    *port = ntohs(is_ipv4 ? address.ipv4.sin_port : address.ipv6.sin6_port);
    return take_fd(&fd);
}

int role_found(struct role *role, int port) {
    /* Whoever has the name has the right to the port. */
    _cleanup_(closep) int name = link_bind(role->tree);
    if (name < 0)
        return name;
    _cleanup_(closep) int listener = listen_on(role->address, &port);
    if (listener < 0)
        return listener;
    int fd = owner_start(role->tree, name);
    if (fd < 0)
        return fd;
    take_fd(&name);
    role->state = ROLE_OWNER;
    role->fd = fd;
    role->listener = take_fd(&listener);
    return port;
}

static int start_joining(struct role *role) {
    _cleanup_(closep) int link = link_connect(role->tree);
    struct ucred owner;
    int r = link < 0 ? link : link_peer(role->tree, link, &owner);
    if (r < 0)
        return r;
    random_bytes(&role->nonce, sizeof role->nonce);
    r = link_send(link, (struct link_message){.nonce = role->nonce}, -1);
    if (r < 0)
        return r;
    role->state = ROLE_JOINING;
    role->fd = take_fd(&link);
    return 0;
}

static void retry_later(struct role *role) {
    role->retry_delay = MIN(MAX(role->retry_delay * 2, RETRY_DELAY_MIN), RETRY_DELAY_MAX);
    role->retry_at = now_ns() + role->retry_delay;
}

/* The port should go to a master, which stays, rather than to its workers. So a process that still
 * has its parent gives the parent time: to take the port, or to take it back after an exec. */
static bool has_turn(struct role *role) {
    pid_t parent = getppid();
    bool is_orphan = parent != role->first_parent || (parent == 1 && role->tree->founder_pid != 1);
    role->claim_at = MIN(role->claim_at, now_ns() + ELDERS_TURN);
    return role->has_priority || is_orphan || now_ns() >= role->claim_at;
}

int role_find(struct role *role) {
    role->retry_at = NEVER;
    int r = start_joining(role);
    bool is_vacant = r == -ECONNREFUSED && role->may_own;
    if (is_vacant && !has_turn(role)) {
        retry_later(role);
        role->retry_at = MIN(role->retry_at, role->claim_at);
        return 0;
    }
    if (is_vacant)
        r = role_found(role, (int)role->tree->port);
    if (r < 0)
        retry_later(role);
    return MIN(r, 0);
}

static int answer_challenge(struct role *role, struct link_message heard) {
    if (heard.proof != link_proof(role->tree, LINK_OWNER, role->nonce, heard.nonce))
        return -EPERM;
    uint64_t proof = link_proof(role->tree, LINK_MEMBER, role->nonce, heard.nonce);
    role->state = ROLE_MEMBER;
    role->retry_delay = 0;
    role->claim_at = NEVER;
    return link_send(role->fd, (struct link_message){.proof = proof}, -1);
}

int role_work(struct role *role) {
    if (role->state == ROLE_OWNER) {
        role->must_give_way = !owner_work();
        return -1;
    }
    struct link_message heard;
    _cleanup_(closep) int stream = -1;
    int r = link_receive(role->fd, &heard, role->state == ROLE_MEMBER ? &stream : NULL);
    if (r == 0 && role->state == ROLE_MEMBER && heard.nonce == LINK_DISMISSAL)
        role->must_give_way = true;
    if (r == 0 && role->state == ROLE_JOINING)
        r = answer_challenge(role, heard);
    if (r == 0 || r == -EAGAIN)
        return take_fd(&stream);

    close(take_fd(&role->fd));
    role->state = ROLE_NONE;
    retry_later(role);
    return -1;
}
