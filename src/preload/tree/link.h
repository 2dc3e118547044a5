/* The connection between the port's owner and another process of the tree. Our threads.
 *
 * The socket's name is public, and a stranger can take it between two owners. So each side proves
 * that it has the secret, without sending it:
 *
 *     member: nonce        owner: nonce, proof        member: proof
 *
 * After that the owner sends one descriptor for each request, or a dismissal.
 *
 * A process that is short of threads connects, sends a proof of another kind, and hangs up. */
#pragma once

#include <sys/socket.h>

#include "preload/tree/identity.h"

enum link_role {
    LINK_OWNER,
    LINK_MEMBER,
    LINK_SHORTAGE
};

/* For how long after a shortage our threads stay away. */
#define SHORTAGE_TIME (10 * NS_PER_S)

/* As the nonce of a message to a member: its threads are to end. */
#define LINK_DISMISSAL 1

struct link_message {
    uint64_t nonce, proof;
};

/* A non-blocking socket that has the tree's name, or is connected to the one that has. */
int link_bind(const struct tree_identity *tree);
int link_connect(const struct tree_identity *tree);

/* -EPERM if the peer's user cannot be in the tree. Its pid is 0 outside our pid namespace. */
int link_peer(const struct tree_identity *tree, int link, struct ucred *peer);

uint64_t link_proof(const struct tree_identity *tree, enum link_role prover, uint64_t member_nonce,
                    uint64_t owner_nonce);

/* On a thread of the program; it allocates nothing. Fails if there is no owner. */
int link_report_shortage(const struct tree_identity *tree);

/* fd is -1 for none. Receiving gives -EAGAIN if nothing waits, and -EPIPE at the end. */
int link_send(int link, struct link_message message, int fd);
int link_receive(int link, struct link_message *message, int *fd);
