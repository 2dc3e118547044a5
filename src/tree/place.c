#include "tree/place.h"

#include <errno.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "base/file.h"
#include "tree/link.h"
#include "tree/owner.h"

#define RETRY_DELAY_MIN (2 * NS_PER_MS)
#define RETRY_DELAY_MAX (4 * NS_PER_S)
#define ELDERS_TURN (250 * NS_PER_MS)

void place_init(struct place *place, const struct tree_identity *tree, struct in_addr address,
                bool may_own, bool was_owner) {
    *place = (struct place){tree, address, may_own, .fd = -1, .listener = -1, .retry_at = NEVER};
    place->has_priority = was_owner || tree->founder_pid == (uint64_t)getpid();
    place->first_parent = getppid();
    place->claim_at = NEVER;
    owner_reset();
}

static int listen_on(struct in_addr host, int *port) {
    struct sockaddr_in address = {AF_INET, htons(*port), host};
    _cleanup_(closep) int fd = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) < 0 ||
        bind(fd, (struct sockaddr *)&address, sizeof address) < 0 || listen(fd, 512) < 0 ||
        getsockname(fd, (struct sockaddr *)&address, &(socklen_t){sizeof address}) < 0)
        return -errno;
    *port = ntohs(address.sin_port);
    return take_fd(&fd);
}

int place_found(struct place *place, int port) {
    /* Whoever has the name has the right to the port. */
    _cleanup_(closep) int name = link_bind(place->tree);
    if (name < 0)
        return name;
    _cleanup_(closep) int listener = listen_on(place->address, &port);
    if (listener < 0)
        return listener;
    int fd = owner_start(place->tree, name);
    if (fd < 0)
        return fd;
    take_fd(&name);
    place->state = PLACE_OWNER;
    place->fd = fd;
    place->listener = take_fd(&listener);
    return port;
}

static int start_joining(struct place *place) {
    _cleanup_(closep) int link = link_connect(place->tree);
    struct ucred owner;
    int r = link < 0 ? link : link_peer(place->tree, link, &owner);
    if (r < 0)
        return r;
    random_bytes(&place->nonce, sizeof place->nonce);
    r = link_send(link, (struct link_message){.nonce = place->nonce}, -1);
    if (r < 0)
        return r;
    place->state = PLACE_JOINING;
    place->fd = take_fd(&link);
    return 0;
}

static void retry_later(struct place *place) {
    place->retry_delay = MIN(MAX(place->retry_delay * 2, RETRY_DELAY_MIN), RETRY_DELAY_MAX);
    place->retry_at = now_ns() + place->retry_delay;
}

/* The port should go to a master, which stays, rather than to its workers. So a process that still
 * has its parent gives the parent time: to take the port, or to take it back after an exec. */
static bool has_turn(struct place *place) {
    pid_t parent = getppid();
    bool is_orphan =
        parent != place->first_parent || (parent == 1 && place->tree->founder_pid != 1);
    place->claim_at = MIN(place->claim_at, now_ns() + ELDERS_TURN);
    return place->has_priority || is_orphan || now_ns() >= place->claim_at;
}

int place_find(struct place *place) {
    place->retry_at = NEVER;
    int r = start_joining(place);
    bool is_vacant = r == -ECONNREFUSED && place->may_own;
    if (is_vacant && !has_turn(place)) {
        retry_later(place);
        place->retry_at = MIN(place->retry_at, place->claim_at);
        return 0;
    }
    if (is_vacant)
        r = place_found(place, (int)place->tree->port);
    if (r < 0)
        retry_later(place);
    return MIN(r, 0);
}

static int answer_challenge(struct place *place, struct link_message heard) {
    if (heard.proof != link_proof(place->tree, LINK_OWNER, place->nonce, heard.nonce))
        return -EPERM;
    uint64_t proof = link_proof(place->tree, LINK_MEMBER, place->nonce, heard.nonce);
    place->state = PLACE_MEMBER;
    place->retry_delay = 0;
    place->claim_at = NEVER;
    return link_send(place->fd, (struct link_message){.proof = proof}, -1);
}

int place_work(struct place *place) {
    if (place->state == PLACE_OWNER) {
        owner_work();
        return -1;
    }
    struct link_message heard;
    _cleanup_(closep) int stream = -1;
    int r = link_receive(place->fd, &heard, place->state == PLACE_MEMBER ? &stream : NULL);
    if (r == 0 && place->state == PLACE_JOINING)
        r = answer_challenge(place, heard);
    if (r == 0 || r == -EAGAIN)
        return take_fd(&stream);

    close(take_fd(&place->fd));
    place->state = PLACE_NONE;
    retry_later(place);
    return -1;
}
