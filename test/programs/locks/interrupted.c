/* usage: interrupted jump|nest
 *
 * A signal interrupts a wait for a lock, once for each line of input. Its handler jumps out, and
 * the thread then waits for another lock; or the handler itself waits for a moment. */
#include <linux/futex.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/syscall.h>

#include "common.h"

static pthread_mutex_t first = PTHREAD_MUTEX_INITIALIZER, second = PTHREAD_MUTEX_INITIALIZER;
static sigjmp_buf escape_route;
static int jumps;

static void on_signal(int number) {
    if (jumps)
        siglongjmp(escape_route, 1);
    syscall(SYS_futex, &number, FUTEX_WAIT_PRIVATE, number, &(struct timespec){0, 1000});
}

FRAME static void pass(pthread_mutex_t *mutex) {
    pthread_mutex_lock(mutex);
    pthread_mutex_unlock(mutex);
}

static void *run_waiter(void *unused) {
    if (sigsetjmp(escape_route, 1) == 0)
        pass(&first);
    else
        pass(&second);
    return unused;
}

int main(int argc, char **argv) {
    jumps = argc > 1 && strcmp(argv[1], "jump") == 0;
    signal(SIGUSR1, on_signal);
    setlinebuf(stdout);
    puts("ready");
    while (getchar() == '\n') {
        pthread_mutex_lock(&first);
        pthread_mutex_lock(&second);
        pthread_t waiter = start_thread(run_waiter, NULL);
        /* The word of a mutex that has a waiter. */
        while (__atomic_load_n(&first.__data.__lock, __ATOMIC_RELAXED) != 2)
            usleep(1000);
        usleep(300000);
        pthread_kill(waiter, SIGUSR1);
        while (jumps && __atomic_load_n(&second.__data.__lock, __ATOMIC_RELAXED) != 2)
            usleep(1000);
        usleep(300000);
        pthread_mutex_unlock(&second);
        pthread_mutex_unlock(&first);
        join_thread(waiter);
        puts("done");
    }
    return 0;
}
