/* A library that gives its caller's thread a signal stack, and measures how much of it is used. */
#include <signal.h>
#include <stddef.h>
#include <string.h>

#define PAINT 0x5a

static char signal_stack[65536];
static const char *handler_entry;

static void note_entry(int number, siginfo_t *info, void *context) {
    (void)number, (void)info;
    /* The kernel's frame ends with the return address, just below the context. */
    handler_entry = (char *)context - sizeof(void *);
}

void prepare(void) {
    sigaltstack(&(stack_t){.ss_sp = signal_stack, .ss_size = sizeof signal_stack}, NULL);
    struct sigaction action = {.sa_sigaction = note_entry, .sa_flags = SA_SIGINFO | SA_ONSTACK};
    sigaction(SIGUSR2, &action, NULL);
    raise(SIGUSR2);
    memset(signal_stack, PAINT, sizeof signal_stack);
}

/* The bytes that handlers have used beyond the kernel's frame. */
int used(void) {
    size_t untouched = 0;
    while (untouched < sizeof signal_stack && signal_stack[untouched] == PAINT)
        untouched++;
    return (int)(handler_entry - (signal_stack + untouched));
}
