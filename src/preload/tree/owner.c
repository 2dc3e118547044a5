#include "preload/tree/owner.h"

#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include "base/file.h"
#include "base/lock.h"
#include "preload/tree/link.h"

#define UNPROVEN_MAX 256
#define WATCHERS_MAX 32
#define SPARE_DESCRIPTORS 64
#define LISTENER UINT32_MAX
/* After the last member went, the time for the program to try again before we go too. */
#define MEMBERS_GRACE (100 * NS_PER_MS)
/* Members that have not gone after this time may be stopped. */
#define MEMBERS_WAIT (2 * NS_PER_S)

enum stage {
    FREE,
    AWAITS_NONCE,
    AWAITS_PROOF,
    JOINED,
    DISMISSED
};

struct peer {
    enum stage stage;
    int link;
    struct tree_member member;
    uint64_t proof;
};

static struct peer peers[TREE_MEMBERS_MAX] _bulky_;
static struct {
    struct lock lock;
    const struct tree_identity *tree;
    int listener, epoll;
    size_t count; /* of peers ever used */
    uint64_t serial;
    int64_t short_until; /* until when processes that join are dismissed */
    int64_t stays_until; /* until when members may yet make room, so that we need not */
    bool must_leave;
    int watchers[WATCHERS_MAX]; /* 0 is free */
} owner;

int owner_start(const struct tree_identity *tree, int name) {
    _cleanup_(closep) int epoll = epoll_create1(EPOLL_CLOEXEC);
    struct epoll_event event = {.events = EPOLLIN, .data.u32 = LISTENER};
    if (epoll < 0 || listen(name, SOMAXCONN) < 0 ||
        epoll_ctl(epoll, EPOLL_CTL_ADD, name, &event) < 0)
        return -errno;
    owner.tree = tree;
    owner.listener = name;
    return owner.epoll = take_fd(&epoll);
}

void owner_reset(void) {
    memset(&owner, 0, sizeof owner);
}

static void drop(struct peer *peer) {
    close(peer->link);
    peer->stage = FREE;
}

/* A free place. Strangers who connect and say nothing give way, oldest first. */
static struct peer *find_room(void) {
    struct peer *room = NULL, *oldest = NULL;
    size_t unproven = 0;
    for (struct peer *peer = peers; peer < peers + owner.count; peer++) {
        if (peer->stage == FREE)
            room = room ?: peer;
        else if (peer->stage < JOINED &&
                 (unproven++ == 0 || peer->member.serial < oldest->member.serial))
            oldest = peer;
    }
    if (unproven >= UNPROVEN_MAX) {
        drop(oldest);
        return oldest;
    }
    if (!room && owner.count < TREE_MEMBERS_MAX) {
        room = &peers[owner.count++];
        room->stage = FREE;
    }
    return room;
}

/* The limit is the program's, so it stays; and a member needs one more for each request. */
static bool leaves_enough_descriptors(int fd) {
    struct rlimit limit;
    return getrlimit(RLIMIT_NOFILE, &limit) < 0 ||
           (rlim_t)fd * 2 + MIN(SPARE_DESCRIPTORS, limit.rlim_cur / 4) < limit.rlim_cur;
}

static void accept_peer(void) {
    _cleanup_(closep) int link = accept4(owner.listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (link < 0) {
        /* Out of descriptors, the listener stays readable. */
        if (errno != EAGAIN)
            sleep_ns(20 * NS_PER_MS);
        return;
    }
    struct ucred who;
    if (link_peer(owner.tree, link, &who) < 0 || who.pid <= 0 || !leaves_enough_descriptors(link))
        return;
    struct tree_member member = {who.pid, ++owner.serial};
    struct peer *peer = find_room();
    struct epoll_event event = {.events = EPOLLIN, .data.u32 = peer ? peer - peers : 0};
    if (peer && epoll_ctl(owner.epoll, EPOLL_CTL_ADD, link, &event) == 0)
        *peer = (struct peer){AWAITS_NONCE, take_fd(&link), member};
}

static void dismiss(struct peer *peer) {
    link_send(peer->link, (struct link_message){.nonce = LINK_DISMISSAL}, -1);
    peer->stage = DISMISSED;
    owner.stays_until = now_ns() + MEMBERS_WAIT;
}

/* Not every way of starting a process can be tried again, so the members go before the limit is
 * reached. Each counts twice, for itself and for our thread. Root has no such limit. */
static bool is_near_process_limit(void) {
    struct rlimit limit;
    size_t members = 0;
    for (const struct peer *peer = peers; peer < peers + owner.count; peer++)
        members += peer->stage != FREE;
    return getrlimit(RLIMIT_NPROC, &limit) == 0 && 2 * members > limit.rlim_cur / 3 * 2 &&
           getuid() != 0;
}

/* reporter is NULL if nobody has been refused yet. */
static void give_way(const struct peer *reporter) {
    int64_t now = now_ns();
    /* A new child's thread may not have reached us yet. */
    if (now >= owner.short_until)
        owner.stays_until = now + MEMBERS_GRACE;
    owner.short_until = now + SHORTAGE_TIME;
    bool has_members = false;
    for (struct peer *peer = peers; peer < peers + owner.count; peer++) {
        if (peer->stage == JOINED)
            dismiss(peer);
        has_members |= peer != reporter && peer->stage != FREE;
    }
    if (!has_members)
        owner.stays_until = MIN(owner.stays_until, now + MEMBERS_GRACE);
    owner.must_leave |= reporter && now >= owner.stays_until;
}

static void admit(struct peer *joining) {
    if (is_near_process_limit())
        give_way(NULL);
    if (now_ns() < owner.short_until) {
        dismiss(joining);
        return;
    }
    /* The link of a process that ran exec may not be seen to have closed yet. */
    for (struct peer *peer = peers; peer < peers + owner.count; peer++)
        if (peer->stage == JOINED && peer->member.pid == joining->member.pid)
            drop(peer);
    joining->stage = JOINED;
    joining->member.serial = ++owner.serial;
    for (size_t i = 0; i < WATCHERS_MAX; i++)
        if (owner.watchers[i] != 0)
            eventfd_write(owner.watchers[i], 1);
}

static int hear(struct peer *peer) {
    struct link_message heard, reply;
    int r = link_receive(peer->link, &heard, NULL);
    if (r < 0)
        return r == -EAGAIN ? 0 : r;
    if (peer->stage == AWAITS_NONCE && heard.proof == link_proof(owner.tree, LINK_SHORTAGE, 0, 0)) {
        give_way(peer);
        return -EPIPE;
    }
    if (peer->stage == AWAITS_NONCE) {
        random_bytes(&reply.nonce, sizeof reply.nonce);
        reply.proof = link_proof(owner.tree, LINK_OWNER, heard.nonce, reply.nonce);
        peer->proof = link_proof(owner.tree, LINK_MEMBER, heard.nonce, reply.nonce);
        peer->stage = AWAITS_PROOF;
        return link_send(peer->link, reply, -1);
    }
    if (peer->stage != AWAITS_PROOF || heard.proof != peer->proof)
        return -EPERM;
    admit(peer);
    return 0;
}

bool owner_work(void) {
    struct epoll_event events[32];
    int count = epoll_wait(owner.epoll, events, ELEMENTSOF(events), 0);
    HOLD(&owner.lock);
    for (int i = 0; i < count; i++) {
        uint32_t which = events[i].data.u32;
        if (which == LISTENER)
            accept_peer();
        else if (peers[which].stage != FREE && hear(&peers[which]) < 0)
            drop(&peers[which]);
    }
    return !owner.must_leave;
}

bool owner_is_short(void) {
    return now_ns() < owner.short_until;
}

size_t tree_list(struct tree_member *members) {
    HOLD(&owner.lock);
    size_t count = 0;
    for (const struct peer *peer = peers; peer < peers + owner.count; peer++)
        if (peer->stage == JOINED)
            members[count++] = peer->member;
    return count;
}

int tree_open(pid_t pid) {
    HOLD(&owner.lock);
    for (const struct peer *peer = peers; peer < peers + owner.count; peer++) {
        if (peer->stage != JOINED || peer->member.pid != pid)
            continue;
        int ends[2];
        if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends) < 0)
            return -errno;
        int r = link_send(peer->link, (struct link_message){0}, ends[1]);
        close(ends[1]);
        if (r == 0)
            return ends[0];
        close(ends[0]);
        return r == -EPIPE || r == -ECONNRESET ? -ESRCH : r;
    }
    return -ESRCH;
}

int tree_watch(int eventfd, bool watch) {
    HOLD(&owner.lock);
    for (size_t i = 0; i < WATCHERS_MAX; i++)
        if (owner.watchers[i] == (watch ? 0 : eventfd)) {
            owner.watchers[i] = watch ? eventfd : 0;
            return 0;
        }
    return -EBUSY;
}
