/* civetweb's threads, started only as clients need them. Our threads.
 *
 * civetweb 1.15 starts all its workers at once, and opens its own listening socket. So its calls
 * of pthread_create(), listen() and accept() come here: through core/rebind.c, or through the
 * preload if the program has loaded civetweb before us. */
#pragma once

#include <pthread.h>

#include "base/macro.h"

/* Starts the thread that will accept, as civetweb would not notice if that failed. The listener is
 * only borrowed. */
int pool_open(int listener);

/* From now on, the threads that the calling thread creates are those of this civetweb context. */
void pool_adopt(const void *context);

/* After mg_start(), whether or not that succeeded. */
void pool_release(void);

/* False after mg_start() if civetweb's calls pass us by, as when a library of the program's has
 * loaded it with RTLD_DEEPBIND. */
bool pool_is_in_control(void);

/* Each returns false if the call is not civetweb's, and must be made as usual.
 *
 * civetweb does not tell its callbacks a connection's descriptor, and has no use for the peer's
 * address. So it is given a made-up one, whose port is the descriptor. */
bool pool_takes_thread(pthread_t *id, void *(*run)(void *), void *argument);
bool pool_takes_listen(int fd);
bool pool_takes_accept(int fd, void *address, unsigned *size, int *client);

/* A worker has only its answer left to send, and then its connection ends. */
void pool_answer_is_ready(void);
void pool_connection_ends(bool was_answered);

/* Stops accepting if there has been no client for a moment, and then returns 0. Otherwise returns
 * when to ask again. */
int64_t pool_close_if_idle(void);
void pool_close(void);

/* On the accepting thread, once civetweb has told the workers to end. */
void pool_join_workers(void);

/* After mg_stop(), or an mg_start() that failed. */
void pool_done(void);

/* In a fork child too. */
void pool_init(void);
