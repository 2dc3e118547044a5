/* civetweb, on a socket that already listens. The service thread. */
#pragma once

#include "base/macro.h"

void server_init(void);

/* Borrows the socket, for as long as the server runs. */
int server_start(int listener);
bool server_is_running(void);

/* Ends the server if it has no client. Returns when it is next due. */
int64_t server_tend(void);

/* Returns once its threads have ended. */
void server_stop(void);
