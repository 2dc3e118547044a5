/* How the service thread is woken. It waits on sockets, and no pipe of the program's reaches it.
 *
 * So it is sent a signal that Linux does not use, which it alone gets, blocks, and reads from a
 * signalfd. But the kernel wakes whoever polls a signalfd for every signal of the process, our
 * ticks among them. So once the process has shown that it will live a while, a futex takes over,
 * where the kernel can poll one. */
#pragma once

#include "preload/service/futex_ring.h"

/* What the ringers need. */
struct bell {
    _Atomic pid_t tid; /* of the thread, while it can be woken */
    atomic_bool is_futex;
    futex_t rings;
};

/* Safe in handlers. */
void bell_ring(struct bell *bell);

/* The rest is for the service thread. */
struct ear {
    struct bell *bell;
    int fd; /* to poll */
    int signal_fd;
    struct futex_ring ring;
    int64_t futex_due;
};

/* A signalfd for that signal, and whether it has one to read. */
int signal_open(int signal);
bool signal_take(int fd);

int bell_listen(struct ear *ear, struct bell *bell);
void bell_stop_listening(struct ear *ear);

/* After each wait, and before the thread looks for work. */
void bell_attend(struct ear *ear, bool has_rung, bool has_work);
