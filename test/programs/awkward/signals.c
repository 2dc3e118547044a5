/* Programs that believe that every signal is their own. */
#include "awkward.h"

#include <sys/epoll.h>
#include <sys/select.h>
#include <sys/signalfd.h>
#include <sys/time.h>

static sigset_t block_all(void) {
    sigset_t all;
    sigfillset(&all);
    CHECK(sigprocmask(SIG_SETMASK, &all, NULL) == 0);
    return all;
}

static void *describe_mask(void *unused) {
    sigset_t mask;
    CHECK(pthread_sigmask(SIG_BLOCK, NULL, &mask) == 0);
    for (int number = 1; number < NSIG; number++)
        putchar('0' + sigismember(&mask, number));
    putchar('\n');
    return unused;
}

/* What a program can ask about its signals is what it set. */
static void inspect(void) {
    work_a_while(NULL);
    for (int number = 1; number < NSIG; number++) {
        struct sigaction action;
        if (sigaction(number, NULL, &action) == 0 && action.sa_handler != SIG_DFL)
            printf("signal %d is not at its default\n", number);
    }
    describe_mask(NULL);
    block_all();
    describe_mask(NULL);
    on_threads(1, describe_mask);
}

/* A signal for the process goes to any thread that does not block it, ours included. */
static void wait_for_signals(void) {
    sigset_t all = block_all();
    FOR_SECONDS(0.7) {
        int number;
        BURN(0.01);
        CHECK(kill(getpid(), SIGTERM) == 0);
        CHECK(sigwait(&all, &number) == 0 && number == SIGTERM);
        BURN(0.01);
        CHECK(sigtimedwait(&all, NULL, &(struct timespec){0, 1000000}) < 0 && errno == EAGAIN);
    }
}

static void read_signals(void) {
    sigset_t all = block_all();
    int signals = signalfd(-1, &all, SFD_NONBLOCK);
    FOR_SECONDS(0.7) {
        struct signalfd_siginfo info[2];
        BURN(0.01);
        CHECK(kill(getpid(), SIGINT) == 0);
        CHECK(read(signals, info, sizeof(info)) == sizeof(*info) && info->ssi_signo == SIGINT);
    }
}

static void reset_handlers(void) {
    FOR_SECONDS(0.7) {
        for (int number = 1; number < NSIG; number++)
            signal(number, SIG_IGN);
        BURN(0.01);
        for (int number = 1; number < NSIG; number++)
            sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
        BURN(0.01);
        sysv_signal(SIGPROF, SIG_DFL);
        BURN(0.01);
    }
}

static volatile sig_atomic_t ticks, foreign_ticks;
static int expected_code;

static void count_tick(int number, siginfo_t *info, void *context) {
    (void)number, (void)context;
    if (info->si_code == expected_code)
        ticks++;
    else
        foreign_ticks++;
}

static void count_ticks_of(int code) {
    expected_code = code;
    struct sigaction action = {.sa_sigaction = count_tick, .sa_flags = SA_SIGINFO};
    CHECK(sigaction(SIGPROF, &action, NULL) == 0);
}

static const struct timeval tick = {0, 20000};

static void expect_fifty_ticks(void) {
    BURN(1);
    /* A process's timer counts the time of the library's threads too. */
    printf("own ticks: %d, others: %d\n", ticks >= 35 && ticks <= 120, foreign_ticks);
}

static void own_itimer(void) {
    count_ticks_of(SI_KERNEL);
    CHECK(setitimer(ITIMER_PROF, &(struct itimerval){tick, tick}, NULL) == 0);
    expect_fifty_ticks();
    CHECK(setitimer(ITIMER_PROF, &(struct itimerval){0}, NULL) == 0);
}

static void own_timer(void) {
    timer_t timer;
    struct timespec period = {0, tick.tv_usec * 1000};
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGPROF};
    count_ticks_of(SI_TIMER);
    CHECK(timer_create(CLOCK_THREAD_CPUTIME_ID, &event, &timer) == 0);
    CHECK(timer_settime(timer, 0, &(struct itimerspec){period, period}, NULL) == 0);
    expect_fifty_ticks();
    CHECK(timer_delete(timer) == 0);
}

/* A SIGPROF of the program's waits while the program blocks it. */
static void own_blocked_sigprof(void) {
    count_ticks_of(SI_TKILL);
    sigset_t all = block_all();
    raise(SIGPROF);
    BURN(0.3);
    printf("while blocked: %d\n", ticks);
    CHECK(sigprocmask(SIG_UNBLOCK, &all, NULL) == 0);
    printf("afterwards: %d, others: %d\n", ticks, foreign_ticks);
}

static void die_of_sigprof(void) {
    work_a_while(NULL);
    raise(SIGPROF);
}

/* None of these calls is restarted after a handler has run. */
static void *sleep_without_retrying(void *unused) {
    int events = epoll_create1(0);
    sigset_t none;
    sigemptyset(&none);
    FOR_SECONDS(1.5) {
        const struct timespec moment = {0, 200000};
        SPIN(300000);
        CHECK(nanosleep(&moment, NULL) == 0);
        SPIN(300000);
        CHECK(poll(NULL, 0, 1) == 0);
        SPIN(300000);
        CHECK(pselect(0, NULL, NULL, NULL, &moment, &none) == 0);
        SPIN(300000);
        CHECK(epoll_wait(events, &(struct epoll_event){0}, 1, 1) == 0);
    }
    return unused;
}

static void no_retry(void) {
    on_threads(4, sleep_without_retrying);
}

static void keep_errno(void) {
    FOR_SECONDS(0.6) {
        *(volatile int *)&errno = EDOM;
        work();
        CHECK(*(volatile int *)&errno == EDOM);
    }
}

/* For a build with -pg. */
static void burn(void) {
    BURN(0.5);
}

AWKWARD_MAIN({"burn", burn}, {"inspect", inspect}, {"sigwait", wait_for_signals},
             {"signalfd", read_signals}, {"reset-handlers", reset_handlers},
             {"own-itimer", own_itimer}, {"own-timer", own_timer},
             {"own-blocked-sigprof", own_blocked_sigprof}, {"die-of-sigprof", die_of_sigprof},
             {"no-retry", no_retry}, {"keep-errno", keep_errno})
