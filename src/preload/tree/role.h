/* This process's role in the tree: owner of the port, or a member that waits for requests and for
 * the owner to go. The service thread alone. */
#pragma once

#include "preload/tree/identity.h"

struct role {
    const struct tree_identity *tree;
    struct in6_addr address;
    bool may_own, has_priority;
    bool must_give_way; /* the program is short of threads, so ours are to end */
    pid_t first_parent;

    enum {
        ROLE_NONE,
        ROLE_JOINING,
        ROLE_MEMBER,
        ROLE_OWNER
    } state;
    int fd;       /* to poll for reading, or -1 */
    int listener; /* the TCP socket of an owner, or -1 */
    int64_t retry_at, retry_delay;
    int64_t claim_at; /* when to stop waiting for an elder to take a vacant port */
    uint64_t nonce;
};

void role_init(struct role *role, const struct tree_identity *tree, struct in6_addr address,
               bool may_own, bool was_owner);

/* Starts a new tree on the port, or on any if that is 0. Returns the port. */
int role_found(struct role *role, int port);

/* Joins the owner, or becomes it. On failure sets retry_at, when this is due again. */
int role_find(struct role *role);

/* When fd is readable. Returns the stream of a request from the owner, or -1. */
int role_work(struct role *role);
