#include "preload/interpose/after_fork.h"

#include "preload/heap/control.h"
#include "preload/heap/live.h"
#include "preload/heap/objects.h"
#include "preload/heap/peak.h"
#include "preload/heap/totals.h"
#include "preload/interpose/program_threads.h"
#include "preload/interpose/redirect.h"
#include "preload/locks/contention.h"
#include "preload/mappings/mappings.h"
#include "preload/runtime/errands.h"
#include "preload/runtime/gate.h"
#include "preload/runtime/log.h"
#include "preload/runtime/own_threads.h"
#include "preload/runtime/process.h"
#include "preload/sampler/interpreters.h"
#include "preload/sampler/mixer.h"
#include "preload/sampler/perf.h"
#include "preload/sampler/sample.h"
#include "preload/sampler/timers.h"
#include "preload/service/core_loader.h"
#include "preload/service/evidence.h"
#include "preload/service/keeper.h"
#include "preload/service/sampling.h"
#include "preload/service/service.h"
#include "preload/signals/signals.h"
#include "preload/unwind/generated.h"
#include "preload/unwind/modules.h"

/* A child has none of our threads, timers or descriptors, only their memory, with every lock as it
 * was. Whatever keeps state has a line here. The core has none: the child abandons the core's
 * state, and init() in core/core.c makes it anew if the child is ever asked. */
void after_fork_in_child(void) {
    if (!process.active)
        return;
    KEEP_ERRNO;
    process_adopt();
    process.start_ns = now_ns();

    /* Our threads are gone. fork() starts a service thread for the child. */
    gate_after_fork();
    log_after_fork();
    own_threads_after_fork();
    errands_after_fork();
    service_after_fork();
    core_after_fork(program_threads_are_many());

    /* No capture goes on. */
    sampling_after_fork();
    timers_after_fork();
    perf_after_fork();
    bool may_be_recording = contention_after_fork();
    if (!objects_after_fork() && !may_be_recording)
        sample_after_fork();

    /* Of the program's threads, only the caller is left. */
    modules_after_fork();
    generated_after_fork();
    interpreters_after_fork();
    mixers_after_fork();
    mappings_after_fork();
    redirect_after_fork();
    threads_after_fork();
    program_threads_after_fork();
    signals_after_fork();

    /* The live blocks are the child's too, but not the parent's peak, totals or pause. */
    peak_after_fork();
    totals_after_fork(live_has_samples());
    heap_after_fork(process.settings.children);

    /* It starts a history of its own, and leaves its own evidence. */
    keeper_after_fork();
    evidence_after_fork();
}
