/* The connections that civetweb's threads are busy with, and sending away those that stall.
 *
 * Each has a thread for as long as it lasts. When none is left, clients that keep us waiting are
 * dropped, so that they cannot lock others out. Our threads. */
#pragma once

#include "base/macro.h"

#define CLIENTS_MAX 24

void clients_init(void);

/* A thread takes a connection, or lets go of it. */
void clients_count(int change);

/* A connection whose request has been read. */
struct client;

/* NULL if there are CLIENTS_MAX already. */
struct client *client_begins(int fd);
void client_ends(struct client *client);
int client_fd(const struct client *client);

/* The client has just sent or taken something, and we wait for more; or it waits for us. */
void client_progressed(struct client *client);
void client_waits(struct client *client);

/* On the service thread. Returns when it is next due. */
int64_t clients_tend(void);
void clients_drop_all(void);
