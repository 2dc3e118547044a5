/* Makes calls that do not need the loader's list, while another thread is in a callback of
 * dl_iterate_phdr() for ever. usage: stuck_loader beside|in-child|in-sandbox */
#include <dlfcn.h>
#include <link.h>
#include <seccomp.h>
#include <semaphore.h>
#include <stdint.h>
#include <sys/wait.h>

#include "common.h"

static sem_t in_callback;
static void *unwinder;

static int stay(struct dl_phdr_info *info, size_t size, void *unused) {
    (void)info, (void)size, (void)unused;
    sem_post(&in_callback);
    return pause();
}

static void *hold_list(void *unused) {
    dl_iterate_phdr(stay, NULL);
    return unused;
}

static void beside(void) {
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

static void in_child(void) {
    pid_t child = fork();
    if (child == 0)
        beside();
    int status;
    CHECK(waitpid(child, &status, 0) == child);
    _exit(status != 0);
}

static void in_sandbox(void) {
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
    CHECK(seccomp_rule_add(filter, SCMP_ACT_KILL_PROCESS, SCMP_SYS(tgkill), 0) == 0);
    CHECK(seccomp_load(filter) == 0);
    beside();
}

int main(int argc, char **argv) {
    static const struct behaviour table[] = {
        {"beside", beside}, {"in-child", in_child}, {"in-sandbox", in_sandbox}};
    unwinder = dlopen("libgcc_s.so.1", RTLD_NOW | RTLD_GLOBAL);
    CHECK(argc == 2 && unwinder && dlopen("libgcc_s.so.1", RTLD_NOW));
    sem_init(&in_callback, 0, 0);
    start_thread(hold_list, NULL);
    sem_wait(&in_callback);
    run_behaviour(table, COUNT(table), argv[1]);
    return 1;
}
