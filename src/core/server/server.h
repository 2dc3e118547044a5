/* civetweb, on a socket that already listens. The service thread. */
#pragma once

void server_init(void);

/* Takes the socket, if it succeeds. */
int server_start(int listener);

/* Returns once its threads have ended. */
void server_stop(void);
