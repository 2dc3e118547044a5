#include "preload/service/keeper.h"

#include <sys/resource.h>
#include <sys/utsname.h>

#include "base/number.h"
#include "base/tasks.h"
#include "preload/heap/control.h"
#include "preload/history/segments.h"
#include "preload/runtime/own_threads.h"
#include "preload/runtime/process.h"
#include "preload/sampler/remember.h"
#include "preload/service/sampling.h"
#include "preload/service/service.h"

#define LOOK_INTERVAL NS_PER_S

/* Before these versions a CPU timer may fire inside a system call, which then fails with EINTR. */
#ifdef __x86_64__
#define SAFE_KERNEL_MINOR 9
#define SAFE_KERNEL "5.9"
#else
#define SAFE_KERNEL_MINOR 16
#define SAFE_KERNEL "5.16"
#endif

static struct history_point points[HISTORY_POINTS_MAX] _bulky_; /* a ring */
static int64_t children_ns[HISTORY_POINTS_MAX] _bulky_;         /* for each point */

static struct {
    struct lock lock; /* over the points */
    size_t point_count;
    int64_t started_ns, window_ns, cpu_period_ns;
    int64_t first_children_ns; /* apart, so that a short process touches no page of that list */
    const char *unavailable, *cpu_unavailable;
    atomic_bool is_on;

    /* The service thread's. */
    bool has_looked, is_watching;
    int64_t next_look, looked_ns;
    _Atomic int64_t allocated_bytes;
} keeper;

static bool kernel_is_safe(void) {
    struct utsname system;
    uint64_t major, minor;
    const char *text = system.release, *end = text + sizeof system.release;
    if (uname(&system) < 0 || scan_u64(&text, end, 10, &major) < 0 || *text++ != '.' ||
        scan_u64(&text, end, 10, &minor) < 0)
        return false;
    return major > 5 || (major == 5 && minor >= SAFE_KERNEL_MINOR);
}

static const char *why_no_history(const struct settings *settings, bool has_reader) {
    if (settings->history_ns == 0)
        return "PROFHTTP_HISTORY=0 switches it off; start the program without that setting";
    if (!has_reader)
        return "there is no server to read it from, and no PROFHTTP_DUMP_DIR";
    if (!settings->history_is_asked_for && !kernel_is_safe())
        return "before Linux " SAFE_KERNEL " its timer can make the program's system calls fail "
               "with EINTR; if the program copes with that, set PROFHTTP_HISTORY=15m";
    return NULL;
}

static int64_t program_cpu_ns(void) {
    int64_t ours = own_threads_cpu_ns();
    return clock_ns(CLOCK_PROCESS_CPUTIME_ID) - ours;
}

/* Of those that the program has waited for, and of their own children. */
static int64_t children_cpu_ns(void) {
    struct rusage used = {0};
    sys_call(SYS_getrusage, RUSAGE_CHILDREN, &used);
    return (used.ru_utime.tv_sec + used.ru_stime.tv_sec) * NS_PER_S +
           (used.ru_utime.tv_usec + used.ru_stime.tv_usec) * NS_PER_US;
}

static void begin(void) {
    keeper.started_ns = keeper.looked_ns = clock_ns(HISTORY_CLOCK);
    /* Most processes are gone by then, and so never pay for a look. */
    keeper.next_look = now_ns() + LOOK_INTERVAL;
    keeper.first_children_ns = children_cpu_ns();
    points[keeper.point_count++] =
        (struct history_point){keeper.started_ns, -1, -1, program_cpu_ns()};
    remember_configure(keeper.cpu_period_ns, true);
    keeper.is_on = true;
    sampling_set_history_period(keeper.cpu_period_ns);
}

void keeper_start(bool has_reader) {
    const struct settings *settings = &process.settings;
    keeper.window_ns = settings->history_ns;
    keeper.unavailable = why_no_history(settings, has_reader);
    if (keeper.unavailable)
        return;
    if (settings->cpu_enabled)
        keeper.cpu_period_ns = NS_PER_S / (int64_t)settings->history_hz;
    else
        keeper.cpu_unavailable = "CPU and wall profiling are switched off by "
                                 "LIBPROCESS_ENABLE_PROFILER=0; start the program without it";
    history_init(service_wake);
    begin();
}

void keeper_after_fork(void) {
    if (!keeper.is_on)
        return;
    history_after_fork();
    keeper.lock = (struct lock){0};
    keeper.point_count = 0;
    keeper.allocated_bytes = 0;
    keeper.has_looked = keeper.is_watching = false;
    if (process.settings.children)
        begin();
    else
        keeper_stop();
}

void keeper_stop(void) {
    keeper.is_on = false;
    keeper.unavailable = "it was stopped";
    remember_configure(0, false);
    sampling_set_history_period(0);
}

static int64_t resident_bytes(void) {
    char text[128];
    if (proc_read_small("/proc/thread-self/statm", text, sizeof text) < 0)
        return -1;
    /* The second number, in pages. */
    const char *second = text + strcspn(text, " ") + 1;
    uint64_t pages;
    if (scan_u64(&second, text + strlen(text), 10, &pages) < 0)
        return -1;
    return (int64_t)pages * getpagesize();
}

static struct history_point measure(void) {
    struct heap_status heap;
    struct heap_stats stats;
    heap_get_status(&heap);
    bool has_stats = heap_get_early_stats(&stats);
    if (!has_stats) {
        keeper_exclude_thread();
        has_stats = heap_get_stats(&stats) == 0;
    }
    return (struct history_point){
        .time_ns = clock_ns(HISTORY_CLOCK),
        .resident_bytes = resident_bytes(),
        .heap_bytes = has_stats ? (int64_t)(stats.allocated - stats.own_allocated) : -1,
        .cpu_ns = program_cpu_ns(),
        .allocated_bytes = keeper.allocated_bytes,
        .heap_paused_ns = heap.paused_ns};
}

static struct history_point *point_at(size_t number) {
    return &points[number % HISTORY_POINTS_MAX];
}

static void add_point(struct history_point point) {
    HOLD(&keeper.lock);
    /* For the ring to span a long window, the newest point moves on until it is far enough. */
    size_t count = keeper.point_count;
    int64_t least_gap = keeper.window_ns / (HISTORY_POINTS_MAX - 2);
    if (count >= 2 && point_at(count - 1)->time_ns - point_at(count - 2)->time_ns < least_gap)
        keeper.point_count--;
    children_ns[keeper.point_count % HISTORY_POINTS_MAX] = children_cpu_ns();
    *point_at(keeper.point_count++) = point;
}

void keeper_exclude_thread(void) {
    static THREAD_LOCAL bool is_excluded;
    if (!is_excluded)
        heap_exclude_thread();
    is_excluded = true;
}

void keeper_note_point(void) {
    add_point(measure());
}

static void look(void) {
    int64_t now = clock_ns(HISTORY_CLOCK);
    keeper.allocated_bytes = remember_pace_allocations(now - keeper.looked_ns);
    keeper.looked_ns = now;
    keeper_note_point();
    sampling_tend();
}

int64_t keeper_tend(void) {
    if (!keeper.is_on)
        return NEVER;
    int64_t now = clock_ns(HISTORY_CLOCK);
    history_make_room(now, now - keeper.window_ns);
    /* Threads that libraries started before us have no timer yet, and so would never wake us. */
    if (!keeper.has_looked)
        sampling_tend();
    keeper.has_looked = true;

    if (now_ns() < keeper.next_look)
        return keeper.is_watching || history_has_activity() ? keeper.next_look : NEVER;
    /* After the program has gone quiet, one more look notes how it was left. */
    bool is_active = history_take_activity();
    if (is_active || keeper.is_watching)
        look();
    keeper.is_watching = is_active;
    if (!is_active)
        return NEVER;
    return keeper.next_look = now_ns() + LOOK_INTERVAL;
}

static const char *why_no_part(enum history_part part) {
    struct heap_status heap;
    if (keeper.unavailable)
        return keeper.unavailable;
    if (part == HISTORY_ALLOCS) {
        heap_get_status(&heap);
        return heap.unavailable;
    }
    if (part == HISTORY_WALL && !keeper.cpu_unavailable && !process.settings.history_wall)
        return "it notes where threads wait only if the program is started with "
               "PROFHTTP_HISTORY_WALL=1";
    return keeper.cpu_unavailable;
}

void keeper_get_status(struct history_status *status) {
    *status = (struct history_status){keeper.window_ns, keeper.cpu_period_ns, keeper.unavailable,
                                      .started_ns = keeper.started_ns};
    int64_t window_start = MAX(clock_ns(HISTORY_CLOCK) - keeper.window_ns, keeper.started_ns);
    for (size_t part = 0; part < HISTORY_PART_COUNT; part++) {
        int64_t dropped_until = history_dropped_until(part);
        status->parts[part] = (struct history_part_status){
            why_no_part(part), MAX(window_start, dropped_until), dropped_until > window_start};
    }
}

int64_t keeper_last_point_ns(void) {
    return keeper.point_count > 0 ? point_at(keeper.point_count - 1)->time_ns : 0;
}

size_t keeper_get_points_after(int64_t time_ns, struct history_point out[HISTORY_POINTS_MAX]) {
    HOLD(&keeper.lock);
    size_t held = MIN(keeper.point_count, HISTORY_POINTS_MAX), count = 0;
    while (count < held && point_at(keeper.point_count - 1 - count)->time_ns > time_ns)
        count++;
    for (size_t i = 0; i < count; i++)
        out[i] = *point_at(keeper.point_count - count + i);
    return count;
}

size_t keeper_get_points(struct history_point out[HISTORY_POINTS_MAX + 1]) {
    size_t count = keeper_get_points_after(0, out);
    out[count] = measure();
    return count + 1;
}

static int64_t children_ns_at(size_t number) {
    return number == 0 ? keeper.first_children_ns : children_ns[number % HISTORY_POINTS_MAX];
}

int64_t keeper_children_cpu_ns(int64_t from_ns, int64_t to_ns) {
    HOLD(&keeper.lock);
    size_t count = keeper.point_count, first = count - MIN(count, HISTORY_POINTS_MAX);
    while (first + 1 < count && point_at(first + 1)->time_ns <= from_ns)
        first++;
    size_t last = first;
    while (last < count && point_at(last)->time_ns < to_ns)
        last++;
    return (last < count ? children_ns_at(last) : children_cpu_ns()) - children_ns_at(first);
}
