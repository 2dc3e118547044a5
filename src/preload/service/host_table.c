#include "preload/service/host_table.h"

#include <malloc.h>

#include "abi/abi_version.h"
#include "preload/heap/control.h"
#include "preload/heap/large.h"
#include "preload/heap/large_cache.h"
#include "preload/heap/peak.h"
#include "preload/heap/system.h"
#include "preload/heap/totals.h"
#include "preload/history/segments.h"
#include "preload/locks/wrappers.h"
#include "preload/mappings/mappings.h"
#include "preload/runtime/gate.h"
#include "preload/runtime/log.h"
#include "preload/runtime/own_threads.h"
#include "preload/runtime/process.h"
#include "preload/sampler/interpreters.h"
#include "preload/sampler/mixer.h"
#include "preload/sampler/reader.h"
#include "preload/sampler/remember.h"
#include "preload/sampler/threads.h"
#include "preload/service/keeper.h"
#include "preload/service/sampling.h"
#include "preload/service/service.h"
#include "preload/tree/owner.h"
#include "preload/unwind/modules.h"

static int64_t start_ns(void) {
    return process.start_ns;
}

static struct host table = {
    .version = ABI_VERSION,
    .settings = &process.settings,
    .code = {OWN_CODE_START, OWN_CODE_END},
    .start_ns = start_ns,
    .founded_tree = process_founded_tree,
    .log_line = log_line,

#define BY_NAME(type, function, ...) .function = function,
    .allocator = {ALLOCATOR_SIGNATURES(BY_NAME)},
    .sigaction = sigaction,
    .pthread_create = pthread_create,

    .spawn = own_thread_spawn,
    .own_threads = own_threads_list,
    .own_cpu_ns = own_threads_cpu_ns,
    .own_variables = own_thread_variables,
    .wake_service = service_wake,
    .gate_enter = gate_enter,
    .gate_leave = gate_leave,

    .thread_slots = thread_slots,
    .thread_describe = thread_describe,
    .thread_labels = thread_labels,

    .sampler_set_rates = sampling_set_rates,
    .sampler_tend = sampling_tend,
    .sampler_prepare_exec = sampling_prepare_exec,
    .sampler_get_status = sampling_get_status,
    .samples_drain = samples_drain,
    .samples_release = samples_release,
    .samples_ticket = samples_ticket,
    .samples_wait = samples_wait,
    .samples_wake = samples_wake,

    .walk_stack = walk_stack,
    .function_start = walk_function_start,
    .modules_update = modules_update,
    .modules_pin = modules_pin,
    .modules_unpin = modules_unpin,

    .interpreter_get_table = interpreter_get_table,
    .mix_runs = mix_runs,
    .mix_blocked = mix_blocked,
    .interpreter_get_lock = interpreter_get_lock,

    .locks_watch = locks_watch,
    .locks_unwatch = locks_unwatch,
    .libc_function = libc_function,

    .heap_get_status = heap_get_status,
    .heap_set_active = heap_set_active,
    .heap_set_paused = heap_set_paused,
    .heap_dump = heap_dump,
    .heap_get_stats = heap_get_stats,
    .heap_ask_allocator = heap_ask_allocator,
    .heap_print_stats = heap_print_stats,
    .heap_get_peak = peak_get,
    .heap_next_total = totals_next,
    .heap_ranges = system_ranges,
    .heap_next_large = large_next,
    .heap_next_kept = large_cache_next,
    .heap_release_own = heap_release_own,

    .mappings_copy = mappings_copy,
    .mappings_forget = mappings_forget,
    .mappings_visit_own = mappings_visit_own,
    .mappings_get_status = mappings_get_status,

    .history_get_status = keeper_get_status,
    .history_get_points = keeper_get_points,
    .history_children_cpu_ns = keeper_children_cpu_ns,
    .history_pin = history_pin,
    .history_unpin = history_unpin,
    .history_add_wall = remember_wall,

    .tree_list = tree_list,
    .tree_open = tree_open,
    .tree_watch = tree_watch,
};

const struct host *host_table(void) {
    table.executable = process_executable();
    table.argc = process.argc;
    table.argv = process.argv;
    return &table;
}
