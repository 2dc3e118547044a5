/* The functions that our interposers stand in front of. Once the constructor has run, NEXT() is
 * safe anywhere; before that, it may call dlsym(). */
#pragma once

#include <dlfcn.h>
#include <grp.h>
#include <mqueue.h>
#include <poll.h>
#include <pthread.h>
#include <pty.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/gmon.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/select.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <threads.h>
#include <ucontext.h>

#include "base/macro.h"

/* glibc has these, but declares them in no header. */
int capset(void *header, const void *data);
int __register_atfork(void (*prepare)(void), void (*parent)(void), void (*child)(void),
                      void *object);

void moncontrol(int is_on);
sighandler_t bsd_signal(int number, sighandler_t handler);

/* Headers declare these only when fortified, or from glibc 2.35 on. */
/* NOLINTBEGIN(readability-redundant-declaration) */
int __ppoll_chk(struct pollfd *fds, nfds_t count, const struct timespec *timeout,
                const sigset_t *mask, size_t size);
int epoll_pwait2(int fd, struct epoll_event *events, int count, const struct timespec *timeout,
                 const sigset_t *mask);
/* NOLINTEND(readability-redundant-declaration) */

// clang-format off
#define NEXT_FUNCTIONS(X)                                                                          \
    X(dlopen) X(dlmopen) X(dlclose)                                                                \
    X(pthread_create) X(pthread_setname_np) X(timer_create) X(mq_notify)                           \
    X(signal) X(bsd_signal) X(sysv_signal) X(__sysv_signal)                                        \
    X(sigaction) X(sigaltstack) X(sigprocmask) X(pthread_sigmask)                                  \
    X(setcontext) X(swapcontext) X(signalfd) X(sigpending) X(sigtimedwait) X(sigsuspend)           \
    X(ppoll) X(__ppoll_chk) X(pselect) X(epoll_pwait) X(epoll_pwait2)                              \
    X(__monstartup) X(moncontrol)                                                                  \
    X(fork) X(daemon) X(forkpty) X(_exit) X(_Exit) X(vfork) X(_Fork) X(clone)                      \
    X(execv) X(execvp) X(execve) X(execvpe) X(execveat) X(fexecve)                                 \
    X(execl) X(execle) X(execlp) X(posix_spawn) X(posix_spawnp) X(system) X(popen) X(wordexp)      \
    X(prctl) X(capset) X(unshare) X(setns) X(chroot)                                               \
    X(setuid) X(seteuid) X(setreuid) X(setresuid)                                                  \
    X(setgid) X(setegid) X(setregid) X(setresgid) X(setgroups) X(initgroups)                       \
    X(mmap) X(mmap64) X(munmap) X(mremap) X(brk) X(sbrk)                                           \
    X(listen) X(accept) X(syscall) X(__register_atfork)
// clang-format on

struct next_functions {
#define MEMBER(function) void *function;
    NEXT_FUNCTIONS(MEMBER)
#undef MEMBER
};

extern __attribute__((visibility("hidden"))) struct next_functions next_functions;

void next_resolve(void);

#define NEXT(function)                                                                             \
    ((__typeof__(function) *)(likely(next_functions.function)                                      \
                                  ? next_functions.function                                        \
                                  : (next_resolve(), next_functions.function)))
