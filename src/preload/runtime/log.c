#include "preload/runtime/log.h"

#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/stream.h"
#include "preload/runtime/own_threads.h"

#define LINE_SIZE 1024

/* How long the program waits for room in a full stderr, once; and for the queue. */
#define ROOM_WAIT (50 * NS_PER_MS)
#define QUEUE_WAIT (200 * NS_PER_MS)

static enum log_level wanted;
static struct stat original;
static bool was_full; /* at the last write */

static char waiting[16 * KIB] _bulky_;
static struct {
    struct lock lock;
    _Atomic size_t size;
    futex_t wake;
    atomic_bool stopping;
    atomic_bool main_thread_has_ended;
    atomic_bool borrows; /* our threads write their lines themselves */
} queue;

void log_init(enum log_level level) {
    wanted = fstat(STDERR_FILENO, &original) == 0 ? level : LOG_OFF;
}

void log_after_fork(void) {
    memset(&queue, 0, sizeof queue);
}

static bool is_original(int fd) {
    struct stat now;
    return fstat(fd, &now) == 0 && now.st_dev == original.st_dev && now.st_ino == original.st_ino;
}

/* With the lock held. Leaves in the queue what there is no room for. */
static void write_out(int fd, int64_t patience_ns) {
    size_t done = 0;
    int r = is_original(fd) ? 0 : -EBADF;
    /* Line by line, so that a pipe gets each whole or not at all. */
    while (r == 0 && done < queue.size) {
        const char *line = waiting + done, *end = memchr(line, '\n', queue.size - done);
        size_t written;
        r = stream_write(fd, line, end + 1 - line, patience_ns, &written);
        done += written;
    }
    was_full = r == -ETIMEDOUT;
    size_t left = was_full ? queue.size - done : 0;
    memmove(waiting, waiting + done, left);
    queue.size = left;
}

/* With a limit, since _exit() may interrupt a holder. */
static bool lock_queue(void) {
    return lock_acquire_until(&queue.lock, now_ns() + QUEUE_WAIT);
}

/* On our threads, which never wait for room: what is left goes out with the next line. */
static void flush_to(int fd) {
    if (queue.size == 0 || !lock_queue())
        return;
    write_out(fd, 0);
    lock_release(&queue.lock);
}

static void flush_through_copy(void) {
    int copy = stream_borrow(STDERR_FILENO);
    if (copy < 0)
        return;
    flush_to(copy);
    sys_call(SYS_close, copy);
}

void log_line(enum log_level level, const char *line) {
    KEEP_ERRNO;
    size_t size = strlen(line);
    if (level > wanted || !lock_queue())
        return;
    if (size < sizeof waiting - queue.size) {
        *(char *)mempcpy(waiting + queue.size, line, size) = '\n';
        queue.size += size + 1;
    }
    lock_release(&queue.lock);

    if (!is_own_thread)
        log_flush();
    else if (queue.borrows)
        flush_through_copy();
    else
        futex_post(&queue.wake);
}

void log_message(enum log_level level, const char *format, ...) {
    char line[LINE_SIZE] = "profhttp: ";
    size_t start = strlen(line);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line + start, sizeof line - start, format, arguments);
    va_end(arguments);
    for (char *c = line; *c; c++)
        if ((uint8_t)*c < ' ')
            *c = '?';
    log_line(level, line);
}

void log_flush(void) {
    if (queue.size == 0 || !lock_queue())
        return;
    KEEP_ERRNO;
    write_out(STDERR_FILENO, was_full ? 0 : ROOM_WAIT);
    /* Nothing is kept for later, when a seccomp filter may forbid the calls that write it. */
    queue.size = 0;
    lock_release(&queue.lock);
}

static void *run(void *unused) {
    for (uint32_t seen; seen = queue.wake, !queue.stopping;) {
        flush_to(STDERR_FILENO);
        futex_wait(&queue.wake, seen, NEVER);
    }
    return unused;
}

/* Descriptors are borrowed from the main thread, so if it ends before the others, we need our own.
 */
static void main_thread_ends(void *unused) {
    (void)unused;
    queue.main_thread_has_ended = true;
    if (atomic_exchange(&queue.borrows, false) && !queue.stopping)
        own_thread_spawn("profhttp-log", run, NULL);
}

static bool watch_main_thread(void) {
    static pthread_key_t key;
    static bool has_key;
    if (!has_key)
        has_key = pthread_key_create(&key, main_thread_ends) == 0;
    if (has_key && sys_gettid() == sys_getpid())
        pthread_setspecific(key, &key);
    return has_key && !queue.main_thread_has_ended;
}

void log_thread_start(void) {
    queue.stopping = false;
    if (wanted == LOG_OFF)
        return;
    /* No descriptor has this number, so the trial leaves none behind. */
    queue.borrows = watch_main_thread() && stream_borrow(-1) == -EBADF;
    if (!queue.borrows)
        own_thread_spawn("profhttp-log", run, NULL);
}

void log_thread_stop(void) {
    queue.stopping = true;
    futex_post(&queue.wake);
}
