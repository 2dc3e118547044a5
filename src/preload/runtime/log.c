#include "preload/runtime/log.h"

#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>

#include "preload/runtime/own_threads.h"
#include "preload/runtime/sigset.h"

#define LINE_SIZE 1024

static enum log_level wanted;
static struct stat original;

static char waiting[16 * KIB];
static struct {
    struct lock lock;
    _Atomic size_t size;
    futex_t wake;
    atomic_bool stopping;
} queue;

void log_init(enum log_level level) {
    wanted = fstat(STDERR_FILENO, &original) == 0 ? level : LOG_OFF;
}

void log_after_fork(void) {
    memset(&queue, 0, sizeof queue);
}

static void write_out(const char *text, size_t size) {
    KEEP_ERRNO;
    struct stat now;
    if (fstat(STDERR_FILENO, &now) < 0 || now.st_dev != original.st_dev ||
        now.st_ino != original.st_ino)
        return;

    /* A closed pipe, a full file or a terminal must not kill or stop the program for our line. */
    uint64_t old = signals_block(SIGNAL_BIT(SIGPIPE) | SIGNAL_BIT(SIGXFSZ) | SIGNAL_BIT(SIGTTOU));
    uint64_t pending = 0;
    sys_call(SYS_rt_sigpending, &pending, KERNEL_SIGSET_SIZE);
    long r = sys_call(SYS_write, STDERR_FILENO, text, size);
    uint64_t raised = r == -EPIPE ? SIGNAL_BIT(SIGPIPE) : r == -EFBIG ? SIGNAL_BIT(SIGXFSZ) : 0;
    struct timespec no_wait = {0};
    if (raised & ~pending)
        sys_call(SYS_rt_sigtimedwait, &raised, NULL, &no_wait, KERNEL_SIGSET_SIZE);
    signals_restore(old);
}

void log_line(enum log_level level, const char *line) {
    size_t size = strlen(line);
    if (level > wanted)
        return;
    {
        HOLD(&queue.lock);
        if (size < sizeof waiting - queue.size) {
            *(char *)mempcpy(waiting + queue.size, line, size) = '\n';
            queue.size += size + 1;
        }
    }
    if (is_own_thread)
        futex_post(&queue.wake);
    else
        log_flush();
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
    /* With a limit, since _exit() may interrupt a holder, and stderr may be a full pipe. */
    if (queue.size == 0 || !lock_acquire_until(&queue.lock, now_ns() + NS_PER_S))
        return;
    write_out(waiting, queue.size);
    queue.size = 0;
    lock_release(&queue.lock);
}

static void *run(void *unused) {
    for (uint32_t seen; seen = queue.wake, !queue.stopping;) {
        log_flush();
        futex_wait(&queue.wake, seen, NEVER);
    }
    return unused;
}

void log_thread_start(void) {
    queue.stopping = false;
    if (wanted != LOG_OFF)
        own_thread_spawn("profhttp-log", run, NULL);
}

void log_thread_stop(void) {
    queue.stopping = true;
    futex_post(&queue.wake);
}
