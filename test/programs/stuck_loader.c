/* Forks while another thread is in a callback of dl_iterate_phdr(), whose lock the child then has
 * locked for ever. The child makes calls that do not need that lock. */
#include <dlfcn.h>
#include <link.h>
#include <semaphore.h>
#include <stdint.h>
#include <sys/wait.h>

#include "common.h"

static sem_t in_callback;

static int stay(struct dl_phdr_info *info, size_t size, void *unused) {
    (void)info, (void)size, (void)unused;
    sem_post(&in_callback);
    return pause();
}

static void *hold_list(void *unused) {
    dl_iterate_phdr(stay, NULL);
    return unused;
}

static void run_child(void *unwinder) {
    static uint32_t no_records[2];
    alarm(10);
    CHECK(dlclose(unwinder) == 0);
    CHECK(write(STDOUT_FILENO, "closed\n", 7) == 7);
    void (*add)(void *) = dlsym(RTLD_DEFAULT, "__register_frame");
    void (*take)(void *) = dlsym(RTLD_DEFAULT, "__deregister_frame");
    add(no_records);
    take(no_records);
    CHECK(write(STDOUT_FILENO, "registered\n", 11) == 11);
    _exit(0);
}

int main(void) {
    void *unwinder = dlopen("libgcc_s.so.1", RTLD_NOW | RTLD_GLOBAL);
    CHECK(unwinder && dlopen("libgcc_s.so.1", RTLD_NOW));
    sem_init(&in_callback, 0, 0);
    start_thread(hold_list, NULL);
    sem_wait(&in_callback);
    pid_t child = fork();
    if (child == 0)
        run_child(unwinder);
    int status;
    CHECK(waitpid(child, &status, 0) == child);
    _exit(status != 0);
}
