#include "preload/sampler/mixer.h"

#include <pthread.h>

#include "base/pages.h"
#include "preload/interpreter/weave.h"
#include "preload/sampler/interpreters.h"
#include "preload/sampler/threads.h"
#include "preload/unwind/modules.h"

/* Each is held for microseconds. The first free one is taken, so few are ever mapped. */
#define MIXERS_MAX 256

static atomic_bool is_taken[MIXERS_MAX];
static struct mixer *mixers[MIXERS_MAX];

static struct mixer *take(void) {
    for (size_t i = 0; i < MIXERS_MAX; i++) {
        if (is_taken[i] || atomic_exchange(&is_taken[i], true))
            continue;
        struct mixer *mixer = mixers[i] ?: pages_map(sizeof *mixer);
        mixers[i] = mixer;
        if (!mixer)
            is_taken[i] = false;
        return mixer;
    }
    return NULL;
}

void mixer_release(struct mixer *mixer) {
    size_t i = 0;
    while (mixers[i] != mixer)
        i++;
    is_taken[i] = false;
}

void mixers_after_fork(void) {
    for (size_t i = 0; i < MIXERS_MAX; i++)
        is_taken[i] = false;
}

_hot_ struct mixer *mixer_take(struct walk *walk) {
    struct mixer *mixer = interpreter_current() ? take() : NULL;
    if (mixer) {
        walk->frames = mixer->native_frames;
        walk->stack_pointers = mixer->stack_pointers;
        walk->capacity = STACK_FRAMES_MAX;
    }
    return mixer;
}

static void start_reading(struct reading *reading, uintptr_t thread) {
    reading->thread = thread;
    reading->is_in_call = false;
    reading_clear(reading);
    memory_start_copying(&reading->memory, thread == pthread_self());
}

static struct runs read_runs(struct reading *reading, const struct walk *walk, bool is_cut) {
    const struct found_interpreter *interpreter = modules_pin() ? interpreter_current() : NULL;
    reading->is_in_interpreter = interpreter && walk_enters(&interpreter->code, walk);
    if (reading->is_in_interpreter || (interpreter && is_cut))
        interpreter->language->read_stack(reading);
    modules_unpin();
    return reading_runs(reading);
}

size_t mix_runs(const struct walk *walk, bool is_cut, struct runs runs, uint64_t *out) {
    static const struct interpreter none;
    const struct found_interpreter *interpreter = interpreter_current();
    return weave(interpreter ? &interpreter->code : &none, walk, is_cut, runs, out);
}

_hot_ struct mixed_stack mixer_mix(struct mixer *mixer, const struct walk *walk, bool is_cut,
                                   enum arrival arrival) {
    if (!mixer) {
        if (walk->first_new < MIN(walk->end_of_new, walk->count))
            interpreters_search(walk->frames + walk->first_new,
                                MIN(walk->end_of_new, walk->count) - walk->first_new);
        return (struct mixed_stack){walk->frames, walk->count, is_cut};
    }
    start_reading(&mixer->reading, pthread_self());
    mixer->reading.is_in_call = arrival == BY_CALL;
    struct runs runs = read_runs(&mixer->reading, walk, is_cut);
    return (struct mixed_stack){mixer->frames, mix_runs(walk, is_cut, runs, mixer->frames), is_cut};
}

/* A mixer that is ready to read the thread in the slot, or NULL. */
static struct mixer *take_for_slot(size_t slot) {
    struct thread *threads;
    threads_all(&threads);
    uintptr_t handle = threads[slot].is_adopted ? 0 : threads[slot].handle;
    struct mixer *mixer = interpreter_current() && handle != 0 ? take() : NULL;
    if (mixer)
        start_reading(&mixer->reading, handle);
    return mixer;
}

size_t mix_blocked(const struct blocked_thread *thread, uint64_t *out) {
    interpreters_search(thread->walk->frames, thread->walk->count);
    _cleanup_(mixer_releasep) struct mixer *mixer = take_for_slot(thread->slot);
    struct runs runs = {0};
    if (mixer)
        runs = read_runs(&mixer->reading, thread->walk, thread->is_cut);
    return mix_runs(thread->walk, thread->is_cut, runs, out);
}

static pid_t tid_of(uintptr_t handle) {
    struct thread *threads;
    size_t count = threads_all(&threads);
    for (size_t i = 0; handle != 0 && i < count; i++)
        if (threads[i].tid != 0 && !threads[i].is_adopted && threads[i].handle == handle)
            return threads[i].tid;
    return 0;
}

bool interpreter_get_lock(size_t slot, struct interpreter_lock *out) {
    const struct found_interpreter *interpreter = interpreter_current();
    _cleanup_(mixer_releasep) struct mixer *mixer = take_for_slot(slot);
    uintptr_t holder;
    if (!interpreter || !mixer ||
        !interpreter->language->read_lock(&mixer->reading, &out->futexes, &holder))
        return false;
    out->holder = tid_of(holder);
    return true;
}
