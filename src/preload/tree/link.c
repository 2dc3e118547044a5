#include "preload/tree/link.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/un.h>

#include "preload/tree/siphash.h"

union control {
    char bytes[CMSG_SPACE(sizeof(int))];
    struct cmsghdr header;
};

static int open_socket(const struct tree_identity *tree, bool as_owner) {
    /* In the abstract namespace: it needs no folder, and goes with its last descriptor. */
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    socklen_t size = offsetof(struct sockaddr_un, sun_path) + 1 +
                     snprintf(address.sun_path + 1, 64, "profhttp/%016" PRIx64, tree->id);
    _cleanup_(closep) int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0 || (as_owner ? bind : connect)(fd, (struct sockaddr *)&address, size) < 0)
        return -errno;
    return take_fd(&fd);
}

int link_bind(const struct tree_identity *tree) {
    return open_socket(tree, true);
}

int link_connect(const struct tree_identity *tree) {
    return open_socket(tree, false);
}

int link_peer(const struct tree_identity *tree, int link, struct ucred *peer) {
    if (getsockopt(link, SOL_SOCKET, SO_PEERCRED, peer, &(socklen_t){sizeof *peer}) < 0)
        return -errno;
    /* A tree that root started can have workers of any user. */
    uid_t own = geteuid();
    bool plausible = tree->founder_uid == 0 || own == 0 || peer->uid == 0 || peer->uid == own ||
                     peer->uid == tree->founder_uid;
    return plausible ? 0 : -EPERM;
}

uint64_t link_proof(const struct tree_identity *tree, enum link_role prover, uint64_t member_nonce,
                    uint64_t owner_nonce) {
    return siphash(tree->secret, (uint64_t[]){tree->id, prover, member_nonce, owner_nonce}, 4);
}

int link_report_shortage(const struct tree_identity *tree) {
    _cleanup_(closep) int link = link_connect(tree);
    struct ucred owner;
    int r = link < 0 ? link : link_peer(tree, link, &owner);
    struct link_message report = {.proof = link_proof(tree, LINK_SHORTAGE, 0, 0)};
    return r ?: link_send(link, report, -1);
}

int link_send(int link, struct link_message message, int fd) {
    union control control = {0};
    struct iovec part = {&message, sizeof message};
    struct msghdr header = {.msg_iov = &part, .msg_iovlen = 1};
    if (fd >= 0) {
        control.header.cmsg_len = CMSG_LEN(sizeof fd);
        control.header.cmsg_level = SOL_SOCKET;
        control.header.cmsg_type = SCM_RIGHTS;
        memcpy(control.bytes + CMSG_LEN(0), &fd, sizeof fd);
        header.msg_control = &control;
        header.msg_controllen = sizeof control;
    }
    return sendmsg(link, &header, MSG_NOSIGNAL | MSG_DONTWAIT) < 0 ? -errno : 0;
}

int link_receive(int link, struct link_message *message, int *fd) {
    union control control = {0};
    struct iovec part = {message, sizeof *message};
    /* Room for exactly one descriptor, or none: the kernel closes any others. */
    struct msghdr header = {.msg_iov = &part,
                            .msg_iovlen = 1,
                            .msg_control = fd ? &control : NULL,
                            .msg_controllen = fd ? CMSG_LEN(sizeof *fd) : 0};
    ssize_t size = recvmsg(link, &header, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
    if (size < 0)
        return -errno;
    if (fd && control.header.cmsg_type == SCM_RIGHTS)
        memcpy(fd, control.bytes + CMSG_LEN(0), sizeof *fd);
    return size == sizeof *message ? 0 : -EPIPE;
}
