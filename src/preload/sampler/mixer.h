/* Stacks that have the interpreter's frames among the native ones. Safe in a signal handler and
 * inside malloc. */
#pragma once

#include "preload/interpreter/interpreter.h"

/* The room for mixing one stack, which a thread's own stack could not spare. */
struct mixer {
    uint64_t native_frames[STACK_FRAMES_MAX];
    uintptr_t stack_pointers[STACK_FRAMES_MAX];
    uint64_t frames[MIXED_FRAMES_MAX + 1];
    struct reading reading;
};

/* Before a walk starts. If the process has an interpreter, this gives the walk the mixer's room for
 * its frames. Otherwise it returns NULL. */
struct mixer *mixer_take(struct walk *walk);

struct mixed_stack {
    uint64_t *frames;
    uint32_t count;
    bool is_cut;
};

/* How the thread came to us. */
enum arrival {
    BY_SIGNAL,
    BY_CALL,
};

/* After a walk of the caller's own stack. Without a mixer, the frames are the walk's own. */
struct mixed_stack mixer_mix(struct mixer *mixer, const struct walk *walk, bool is_cut,
                             enum arrival arrival);

void mixer_release(struct mixer *mixer);
DEFINE_CLEANUP(struct mixer *, mixer_release)

void mixers_after_fork(void);

/* For the core: see abi/host.h. */
size_t mix_runs(const struct walk *walk, bool is_cut, struct runs runs, uint64_t *out);
size_t mix_blocked(const struct blocked_thread *thread, uint64_t *out);
bool interpreter_get_lock(size_t slot, struct interpreter_lock *out);
