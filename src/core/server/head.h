/* Keeps civetweb from reading beyond the head of a chunked request, so that we can take the body
 * from the socket ourselves. Its own decoder refuses extensions, and it gives no access to bytes
 * that it has read ahead. Our threads. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* Before civetweb reads a request on the calling thread. */
void head_begins(void);

/* In place of recv(). Any thread. */
ssize_t head_receive(int fd, void *bytes, size_t size, int flags);

/* Once civetweb has read the head. Returns whether the whole body is still in the socket. It is not
 * if the program loaded civetweb before us, for then civetweb calls libc's recv(). */
bool head_ends(void);
