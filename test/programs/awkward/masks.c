/* Programs that block SIGPROF, or every signal, in some way, and then look for a signal in every
 * way. They send none, so they must find none. */
#include "awkward.h"

#include <mqueue.h>
#include <semaphore.h>
#include <setjmp.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/select.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <ucontext.h>

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

static sigset_t none, all, profiling;
static int early_signalfd;

static void prepare(void) {
    sigemptyset(&none);
    sigfillset(&all);
    sigemptyset(&profiling);
    sigaddset(&profiling, SIGPROF);
    early_signalfd = signalfd(-1, &all, SFD_NONBLOCK);
}

/* Long enough for a tick at the usual rate, even a late one. */
FRAME static void work_while_blocked(void) {
    BURN(0.025);
}

static volatile sig_atomic_t rang;

static void ring(int number) {
    (void)number;
    rang = 1;
}

/* For the calls that wait until any handler has run. */
static void ring_soon(void) {
    rang = 0;
    signal(SIGALRM, ring);
    sigset_t one = none;
    sigaddset(&one, SIGALRM);
    CHECK(sigprocmask(SIG_BLOCK, &one, NULL) == 0);
    CHECK(setitimer(ITIMER_REAL, &(struct itimerval){.it_value = {0, 5000}}, NULL) == 0);
}

static void look_in_every_way(void) {
    const struct timespec moment = {0, 100000};
    struct signalfd_siginfo info;
    sigset_t seen, by_hand;
    memset(&by_hand, 0xff, sizeof by_hand);
    CHECK(pthread_sigmask(SIG_BLOCK, NULL, &seen) == 0 && sigismember(&seen, SIGPROF));

    work_while_blocked();
    int late_signalfd = signalfd(-1, &by_hand, SFD_NONBLOCK), events = epoll_create1(0);
    CHECK(sigpending(&seen) == 0 && sigisemptyset(&seen));
    CHECK(poll(&(struct pollfd){early_signalfd, POLLIN, 0}, 1, 0) == 0);
    CHECK(read(late_signalfd, &info, sizeof info) < 0 && errno == EAGAIN);
    CHECK(sigtimedwait(&by_hand, NULL, &moment) < 0 && errno == EAGAIN);
    work_while_blocked();
    CHECK(pselect(0, NULL, NULL, NULL, &moment, &none) == 0);
    work_while_blocked();
    CHECK(ppoll(NULL, 0, &moment, &none) == 0);
    work_while_blocked();
    CHECK(epoll_pwait(events, &(struct epoll_event){0}, 1, 1, &none) == 0);
    work_while_blocked();
    ring_soon();
    CHECK(sigsuspend(&none) < 0 && rang);
    close(late_signalfd);
    close(events);
}

static void by_name(void) {
    prepare();
    CHECK(sigprocmask(SIG_BLOCK, &profiling, NULL) == 0);
    look_in_every_way();
}

static void with_all(void) {
    prepare();
    CHECK(sigprocmask(SIG_SETMASK, &all, NULL) == 0);
    look_in_every_way();
}

static void old_calls(void) {
    prepare();
    CHECK(sighold(SIGPROF) == 0);
    look_in_every_way();
    CHECK(sigrelse(SIGPROF) == 0);
    int old = sigblock(~0);
    look_in_every_way();
    sigsetmask(old);
}

static void system_call(void) {
    prepare();
    CHECK(syscall(SYS_rt_sigprocmask, SIG_SETMASK, &all, NULL, 8) == 0);
    look_in_every_way();
}

/* Filled by hand, a mask has glibc's own signals too. */
static void system_call_with_every_bit(void) {
    unsigned long every_bit = ~0UL, told;
    prepare();
    CHECK(syscall(SYS_rt_sigprocmask, SIG_SETMASK, &every_bit, NULL, 8) == 0);
    CHECK(syscall(SYS_rt_sigprocmask, SIG_BLOCK, NULL, &told, 8) == 0);
    printf("the mask: %lx\n", told);
    CHECK(syscall(SYS_rt_sigprocmask, SIG_BLOCK, 8, NULL, 8) < 0 && errno == EFAULT);
    look_in_every_way();
}

static void long_jump(void) {
    static sigjmp_buf place;
    prepare();
    CHECK(sigprocmask(SIG_SETMASK, &all, NULL) == 0);
    if (sigsetjmp(place, 1) == 0) {
        CHECK(sigprocmask(SIG_SETMASK, &none, NULL) == 0);
        siglongjmp(place, 1);
    }
    look_in_every_way();
}

static void contexts(void) {
    static ucontext_t caller, callee;
    static char stack[64 << 10];
    prepare();
    CHECK(getcontext(&callee) == 0);
    callee.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    callee.uc_link = &caller;
    callee.uc_sigmask = all;
    makecontext(&callee, look_in_every_way, 0);
    CHECK(swapcontext(&caller, &callee) == 0);
}

static void look_in_handler(int number) {
    (void)number;
    look_in_every_way();
}

static void handler(void) {
    prepare();
    struct sigaction action = {.sa_handler = look_in_handler}, told;
    memset(&action.sa_mask, 0xff, sizeof action.sa_mask);
    CHECK(sigaction(SIGUSR1, &action, NULL) == 0 && sigaction(SIGUSR1, NULL, &told) == 0);
    printf("the handler's mask: %lx\n", told.sa_mask.__val[0]);
    raise(SIGUSR1);
}

static void *look_in_thread(void *unused) {
    look_in_every_way();
    return unused;
}

static void thread_attribute(void) {
    pthread_attr_t attributes;
    pthread_t thread;
    prepare();
    CHECK(sigprocmask(SIG_BLOCK, &all, NULL) == 0);
    CHECK(pthread_attr_init(&attributes) == 0 && !pthread_attr_setsigmask_np(&attributes, &all));
    CHECK(pthread_create(&thread, &attributes, look_in_thread, NULL) == 0);
    join_thread(thread);
}

static void reset_past_libc(void) {
    const unsigned long by_default[4] = {0};
    for (int number = 1; number < NSIG; number++)
        syscall(SYS_rt_sigaction, number, by_default, NULL, 8);
    work_while_blocked();
    BURN(0.1);
}

/* A pending signal of the same number would swallow the program's. */
static void own_sigprof_waits(void) {
    prepare();
    CHECK(sigprocmask(SIG_BLOCK, &profiling, NULL) == 0);
    for (int round = 0; round < 5; round++) {
        struct signalfd_siginfo info[2];
        work_while_blocked();
        CHECK(pthread_sigqueue(pthread_self(), SIGPROF, (union sigval){.sival_int = round}) == 0);
        work_while_blocked();
        CHECK(read(early_signalfd, info, sizeof info) == sizeof *info && info->ssi_int == round);
    }
}

static char *alternate_stack;
static jmp_buf way_out;

static void fill_stack_and_leave(int number) {
    char *here = __builtin_frame_address(0);
    escape(__builtin_alloca(here - alternate_stack - 1024));
    SPIN(100000000);
    longjmp(way_out, number);
}

static void *change_identity(void *unused) {
    CHECK(setuid(getuid()) == 0);
    return unused;
}

/* The handler has no room for another. Afterwards, setuid() must still reach its thread. */
static void full_alternate_stack(void) {
    const size_t size = 64 << 10;
    prepare();
    alternate_stack = malloc(size);
    CHECK(sigaltstack(&(stack_t){.ss_sp = alternate_stack, .ss_size = size}, NULL) == 0);
    struct sigaction action = {.sa_handler = fill_stack_and_leave, .sa_flags = SA_ONSTACK}, told;
    action.sa_mask = all;
    CHECK(sigaction(SIGUSR1, &action, NULL) == 0 && sigaction(SIGUSR1, NULL, &told) == 0);
    printf("the handler's mask: %lx\n", told.sa_mask.__val[0]);
    /* The first call goes through the loader, which needs much stack. */
    if (setjmp(way_out) == 0)
        longjmp(way_out, 1);
    if (setjmp(way_out) == 0)
        raise(SIGUSR1);
    CHECK(sigprocmask(SIG_UNBLOCK, &all, NULL) == 0);
    on_threads(1, change_identity);
}

FRAME static void set_local_alternate_stack(void) {
    char stack[64 << 10];
    CHECK(sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL) == 0);
}

FRAME static void burn_above_own_data(void) {
    char data[128 << 10];
    memset(escape(data), 1, sizeof data);
    BURN(0.1);
    CHECK(memcmp(escape(data), data + 1, sizeof data - 1) == 0);
}

/* The array has gone, which does not matter while no signal comes. */
static void stale_alternate_stack(void) {
    set_local_alternate_stack();
    burn_above_own_data();
}

static void *burn_briefly(void *unused) {
    BURN(0.1);
    return unused;
}

/* glibc carries the call to every thread with a signal, which our handler must not hold up. */
static void setuid_among_threads(void) {
    pthread_t thread = start_thread(burn_briefly, NULL);
    for (int round = 0; round < 20; round++) {
        BURN(0.005);
        change_identity(NULL);
    }
    join_thread(thread);
}

/* With no room in the queue, a perf event's signal must still be known for a tick. */
static void no_room_for_signals(void) {
    BURN(0.1);
    CHECK(setrlimit(RLIMIT_SIGPENDING, &(struct rlimit){0, 0}) == 0);
    BURN(0.2);
    pid_t child = must_fork();
    if (child == 0)
        _exit(raise(SIGIO));
    printf("%d, %d\n", status_of(child), signal(SIGIO, SIG_DFL) == SIG_DFL);
    BURN(0.05);
}

static void print_mask(const char *moment) {
    sigset_t mask;
    CHECK(sigprocmask(SIG_BLOCK, NULL, &mask) == 0);
    printf("%s: %lx\n", moment, mask.__val[0]);
}

static void change_one(int how, int number) {
    sigset_t one = none;
    sigaddset(&one, number);
    CHECK(sigprocmask(how, &one, NULL) == 0);
    BURN(0.01);
    print_mask(strsignal(number));
}

/* The library uses SIGSTKFLT in masks, and to wake a thread of its own. */
static void own_sigstkflt(void) {
    prepare();
    change_one(SIG_BLOCK, SIGPROF);
    CHECK(sigprocmask(SIG_BLOCK, &all, NULL) == 0);
    print_mask("all");
    change_one(SIG_UNBLOCK, SIGSTKFLT);
    CHECK(sigprocmask(SIG_SETMASK, &all, NULL) == 0);
    change_one(SIG_UNBLOCK, SIGPROF);
    CHECK(kill(getpid(), SIGSTKFLT) == 0);
    usleep(50000);
    CHECK(sigtimedwait(&all, NULL, &(struct timespec){0}) == SIGSTKFLT);

    signal(SIGSTKFLT, ring);
    CHECK(sigprocmask(SIG_SETMASK, &profiling, NULL) == 0);
    CHECK(raise(SIGSTKFLT) == 0 && rang);
    change_one(SIG_BLOCK, SIGSTKFLT);
    change_one(SIG_UNBLOCK, SIGPROF);
    change_one(SIG_UNBLOCK, SIGSTKFLT);
}

static void raise_sigprof(int number) {
    (void)number;
    rang = 0;
    CHECK(raise(SIGPROF) == 0 && !rang);
}

/* As a profiler does, which lets in its own signal alone. */
static void handlers_keep_sigprof_out(void) {
    prepare();
    struct sigaction action = {.sa_handler = raise_sigprof, .sa_mask = all};
    CHECK(sigaction(SIGUSR1, &action, NULL) == 0 && signal(SIGPROF, ring) == SIG_DFL);
    CHECK(sigaction(SIGUSR2, &action, NULL) == 0);
    sigset_t others = all;
    sigdelset(&others, SIGPROF);
    CHECK(sigprocmask(SIG_SETMASK, &others, NULL) == 0);
    CHECK(sigprocmask(SIG_SETMASK, &none, NULL) == 0);
    CHECK(raise(SIGUSR1) == 0 && rang);
    CHECK(raise(SIGUSR2) == 0 && rang);
}

static sem_t answered;
static atomic_bool is_over;

static void answer(int number) {
    (void)number;
    sem_post(&answered);
    SPIN(200000);
}

static void await_answer(void) {
    struct timespec deadline = {.tv_sec = time(NULL) + 20};
    CHECK(sem_timedwait(&answered, &deadline) == 0);
}

static void *burn_until_over(void *unused) {
    while (!is_over)
        BURN(0.001);
    return unused;
}

/* A sampler that waits for each handler would hang if a pending tick swallowed one signal. */
static void own_sampler_thread(void) {
    CHECK(sem_init(&answered, 0, 0) == 0 && signal(SIGPROF, answer) == SIG_DFL);
    pthread_t thread = start_thread(burn_until_over, NULL);
    FOR_SECONDS(1.2) {
        CHECK(pthread_kill(thread, SIGPROF) == 0);
        await_answer();
    }
    is_over = true;
    join_thread(thread);
}

static void *signal_main_thread(void *main_thread) {
    CHECK(pthread_kill(*(pthread_t *)main_thread, SIGPROF) == 0);
    return NULL;
}

/* It allocates nothing, so only ticks can wake the library. */
FRAME static void burn_unnoticed(void) {
    BURN(0.6);
}

static void signalled_once(void) {
    pthread_t self = pthread_self();
    CHECK(signal(SIGPROF, ring) == SIG_DFL);
    join_thread(start_thread(signal_main_thread, &self));
    CHECK(rang);
    /* Long enough for the library's thread to go to sleep. */
    sleep(5);
    burn_unnoticed();
}

void moncontrol(int is_on);

/* For a build with -pg. */
static void restart_gprof(void) {
    moncontrol(0);
    moncontrol(1);
    burn_unnoticed();
}

static void *take_signals(void *unused) {
    for (int round = 0, number; round < 20; round++) {
        BURN(0.002);
        CHECK(sigwait(&profiling, &number) == 0 && sem_post(&answered) == 0);
    }
    return unused;
}

/* The signal is for the one thread that asks for it, whichever the kernel tries first. */
static void one_thread_takes_sigprof(void) {
    prepare();
    CHECK(sem_init(&answered, 0, 0) == 0 && sigprocmask(SIG_BLOCK, &all, NULL) == 0);
    pthread_t busy = start_thread(burn_until_over, NULL), taker = start_thread(take_signals, NULL);
    for (int round = 0; round < 20; round++) {
        CHECK(kill(getpid(), SIGPROF) == 0);
        await_answer();
    }
    is_over = true;
    join_thread(busy);
    join_thread(taker);
}

static void waits_with_a_bad_mask(void) {
    const sigset_t *bad = escape((void *)8);
    CHECK(sigsuspend(bad) < 0 && errno == EFAULT);
    CHECK(ppoll(NULL, 0, NULL, bad) < 0 && errno == EFAULT);
    CHECK(pselect(0, NULL, NULL, NULL, NULL, bad) < 0 && errno == EFAULT);
}

/* Nothing looks for signals here, so all of the time must be sampled where it was spent. */
static void critical_sections(void) {
    sigset_t old;
    sigaddset(&profiling, SIGPROF);
    for (int round = 0; round < 16; round++) {
        CHECK(sigprocmask(SIG_BLOCK, &profiling, &old) == 0);
        work_while_blocked();
        CHECK(sigprocmask(SIG_SETMASK, &old, NULL) == 0);
    }
}

FRAME static void notified(union sigval finished) {
    print_mask("in the callback");
    work_while_blocked();
    CHECK(sem_post(finished.sival_ptr) == 0);
}

static void timer_callbacks(void) {
    static sem_t finished;
    struct sigevent event = {.sigev_notify = SIGEV_THREAD,
                             .sigev_notify_function = notified,
                             .sigev_value.sival_ptr = &finished};
    CHECK(sem_init(&finished, 0, 0) == 0);
    for (int round = 0; round < 16; round++) {
        timer_t timer;
        CHECK(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
        CHECK(timer_settime(timer, 0, &(struct itimerspec){.it_value = {0, 1}}, NULL) == 0);
        CHECK(sem_wait(&finished) == 0 && timer_delete(timer) == 0);
    }
}

static void queue_callbacks(void) {
    static sem_t finished;
    struct sigevent event = {.sigev_notify = SIGEV_THREAD,
                             .sigev_notify_function = notified,
                             .sigev_value.sival_ptr = &finished};
    char name[32], byte = 0;
    snprintf(name, sizeof name, "/masks-%d", getpid());
    mqd_t queue = mq_open(name, O_RDWR | O_CREAT | O_EXCL, 0600,
                          &(struct mq_attr){.mq_maxmsg = 1, .mq_msgsize = 1});
    CHECK(queue >= 0 && mq_unlink(name) == 0 && sem_init(&finished, 0, 0) == 0);
    for (int round = 0; round < 16; round++) {
        CHECK(mq_notify(queue, &event) == 0 && mq_send(queue, &byte, 1, 0) == 0);
        CHECK(sem_wait(&finished) == 0 && mq_receive(queue, &byte, 1, NULL) == 1);
    }
}

AWKWARD_MAIN({"signalled-once", signalled_once}, {"own-sampler-thread", own_sampler_thread},
             {"one-thread-takes-sigprof", one_thread_takes_sigprof},
             {"restart-gprof", restart_gprof}, {"own-sigstkflt", own_sigstkflt},
             {"handlers-keep-sigprof-out", handlers_keep_sigprof_out},
             {"bad-mask", waits_with_a_bad_mask}, {"critical-sections", critical_sections},
             {"timer-callbacks", timer_callbacks}, {"queue-callbacks", queue_callbacks},
             {"by-name", by_name}, {"with-all", with_all}, {"old-calls", old_calls},
             {"system-call", system_call}, {"every-bit", system_call_with_every_bit},
             {"long-jump", long_jump}, {"contexts", contexts}, {"handler", handler},
             {"thread-attribute", thread_attribute}, {"reset-past-libc", reset_past_libc},
             {"own-sigprof-waits", own_sigprof_waits},
             {"full-alternate-stack", full_alternate_stack},
             {"stale-alternate-stack", stale_alternate_stack},
             {"no-room-for-signals", no_room_for_signals},
             {"setuid-among-threads", setuid_among_threads})
