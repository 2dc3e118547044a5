/* The owner's list of the other processes of the tree. The service thread runs it; the functions
 * at the end are for any of our threads. */
#pragma once

#include "abi/tree.h"
#include "preload/tree/identity.h"

/* Takes the socket from link_bind(). Returns a descriptor that polls readable when owner_work()
 * has something to do. */
int owner_start(const struct tree_identity *tree, int name);
/* False once the owner itself must give way to the program: see preload/service/shortage.h. */
bool owner_work(void);

/* Whether it keeps the members away, to leave the program room for processes. */
bool owner_is_short(void);

/* Forgets everything, and closes nothing: for when our descriptor table is gone. */
void owner_reset(void);

/* Fills up to TREE_MEMBERS_MAX, and returns their number. */
size_t tree_list(struct tree_member *members);

/* A stream for one request to the member. -ESRCH if there is none of that pid. */
int tree_open(pid_t pid);

/* Starts or stops adding 1 to the eventfd whenever a process joins. */
int tree_watch(int eventfd, bool watch);
