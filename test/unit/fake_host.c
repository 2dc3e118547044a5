#include "fake_host.h"

#include "unit.h"

#include "core/collect/collector.h"
#include "core/procfs/proc.h"
#include "core/rewalk/blocked.h"
#include "core/sources/sources.h"

struct fake fake;
const struct host *host;

static struct waiting {
    struct raw_sample sample;
    uint64_t frames[4];
} ring[64];
static size_t ring_count;

static void *(*collector_thread)(void *);
static int64_t run_until;

static struct fake_thread *find_thread(pid_t tid) {
    for (size_t slot = 0; slot < fake.slots; slot++)
        if (fake.threads[slot].tid == tid)
            return &fake.threads[slot];
    return NULL;
}

/* The linker puts these in place of what the kernel would say. */

int __wrap_clock_gettime(clockid_t clock, struct timespec *time) {
    int64_t ns = clock == CLOCK_PROCESS_CPUTIME_ID ? fake.cpu_ns : fake.now;
    if (clock == CLOCK_REALTIME)
        ns += fake.real_time_offset;
    if (clock < 0) {
        struct fake_thread *thread = find_thread(~(clock >> 3));
        if (!thread)
            return -1;
        thread->clock_reads++;
        ns = thread->cpu_ns;
    }
    *time = timespec_from_ns(ns);
    return 0;
}

bool __wrap_proc_is_usable(void) {
    return !fake.has_no_proc;
}

int __wrap_proc_read_stat(pid_t pid, pid_t tid, struct proc_stat *stat) {
    (void)pid;
    *stat = (struct proc_stat){"worker", find_thread(tid)->blocked_at ? 'S' : 'R'};
    return 0;
}

int __wrap_proc_read_syscall(pid_t tid, struct proc_syscall *out) {
    *out = (struct proc_syscall){SYS_read, .sp = tid, .pc = find_thread(tid)->blocked_at};
    return out->pc ? 0 : -EBUSY;
}

static enum walk_end walk_stack(struct walk *walk) {
    struct fake_thread *thread = find_thread((pid_t)walk->registers.sp);
    thread->stack_reads++;
    thread->cpu_ns += thread->wakes_when_read;
    walk->frames[walk->count++] = thread->blocked_at;
    walk->frames[walk->count++] = CODE;
    return WALK_COMPLETE;
}

static const struct interpreter_table *no_interpreter(void) {
    return NULL;
}

static size_t mix_blocked(const struct blocked_thread *thread, uint64_t *out) {
    memcpy(out, thread->walk->frames, thread->walk->count * sizeof *out);
    return thread->walk->count;
}

static void samples_drain(raw_sample_fn *visit, int64_t dropped[CAPTURE_KIND_COUNT]) {
    for (size_t i = 0; i < ring_count; i++)
        visit(&ring[i].sample);
    ring_count = 0;
    memcpy(dropped, fake.dropped, sizeof fake.dropped);
    memset(fake.dropped, 0, sizeof fake.dropped);
}

static void pass_time(int64_t until) {
    for (size_t slot = 0; slot < fake.slots; slot++)
        if (!fake.threads[slot].blocked_at)
            fake.threads[slot].cpu_ns += until - fake.now;
    fake.now = until;
}

static void samples_wait(uint32_t ticket, int64_t deadline) {
    (void)ticket;
    pass_time(MIN(deadline, run_until));
    collector.threads_allowed = fake.now < run_until;
}

static int spawn(const char *name, void *(*run)(void *), void *argument) {
    (void)name, (void)argument;
    collector_thread = run;
    return 0;
}

static int set_rates(const struct sampler_rates *rates) {
    fake.rates = *rates;
    return fake.rates_error;
}

static size_t modules_update(const struct module **modules) {
    static const struct module program = {CODE, 2 * CODE, .header = CODE, "", .loaded = true};
    if (fake.on_modules_update)
        fake.on_modules_update();
    *modules = &program;
    return 1;
}

static void thread_describe(size_t slot, struct thread_info *info) {
    *info = (struct thread_info){fake.threads[slot].tid};
}

static size_t thread_labels(size_t slot, char labels[LABELS_SIZE]) {
    (void)slot, (void)labels;
    return 0;
}

static size_t thread_slots(void) {
    return fake.slots;
}

static void get_status(struct sampler_status *status) {
    *status = (struct sampler_status){.tick_ns = 4 * NS_PER_MS};
}

static void set_paused(bool paused) {
    fake.heap_paused = paused;
}

static int64_t tend_in_a_second(void) {
    return NS_PER_S;
}

static int64_t no_time(void) {
    return 0;
}

static uint32_t ticket(void) {
    return 0;
}

static void nothing(void) {}

int fake_setup(void **state) {
    (void)state;
    static const struct host table = {.settings = &fake.settings,
                                      .executable = "/fake",
                                      .spawn = spawn,
                                      .own_cpu_ns = no_time,
                                      .gate_enter = nothing,
                                      .gate_leave = nothing,
                                      .thread_slots = thread_slots,
                                      .thread_describe = thread_describe,
                                      .thread_labels = thread_labels,
                                      .sampler_set_rates = set_rates,
                                      .sampler_tend = tend_in_a_second,
                                      .sampler_get_status = get_status,
                                      .samples_drain = samples_drain,
                                      .samples_release = nothing,
                                      .samples_ticket = ticket,
                                      .samples_wait = samples_wait,
                                      .samples_wake = nothing,
                                      .walk_stack = walk_stack,
                                      .interpreter_get_table = no_interpreter,
                                      .mix_blocked = mix_blocked,
                                      .modules_update = modules_update,
                                      .heap_set_paused = set_paused};
    host = &table;
    fake = (struct fake){.now = 1000 * NS_PER_S, .settings.cpu_enabled = true};
    ring_count = 0;
    sources_init();
    captures_set_threads_allowed(true);
    return 0;
}

int fake_teardown(void **state) {
    (void)state;
    return (int)store_count();
}

void fake_sample(enum capture_kind kind, pid_t tid, uint64_t frame, int64_t weight) {
    static const char name[THREAD_NAME_SIZE] = "worker";
    assert_true(ring_count < ELEMENTSOF(ring));
    struct waiting *waiting = &ring[ring_count++];
    *waiting = (struct waiting){
        {kind, fake.now, weight, tid, name, .frames = waiting->frames, .frame_count = 1}, {frame}};
}

void fake_caller(uint64_t frame) {
    struct waiting *waiting = &ring[ring_count - 1];
    assert_true(waiting->sample.frame_count < ELEMENTSOF(waiting->frames));
    waiting->frames[waiting->sample.frame_count++] = frame;
}

void fake_run(int64_t ns) {
    run_until = fake.now + ns;
    collector_thread(NULL);
    pass_time(run_until);
    collector.threads_allowed = true;
}

struct capture *fake_start(struct capture_options options) {
    struct capture *capture;
    options.ended_fd = -1;
    options.duration_ns = options.duration_ns ?: NEVER;
    assert_int_equal(capture_start(&options, NULL, &capture), 0);
    return capture;
}

static bool is_frame(const struct profile *profile, uint32_t location, uint64_t frame) {
    if (frame_type(frame) == FRAME_TYPE_NATIVE)
        return profile->locations[location].address == frame;
    if (profile->locations[location].line_count == 0)
        return false;
    uint32_t name = function_name(profile, location_lines(profile, location)->function);
    return streq(profile_text(profile, name), marker_name(frame_marker(frame)));
}

int64_t amount_at(struct capture *capture, uint64_t frame) {
    _cleanup_(profile_freep) struct profile *profile = NULL;
    assert_int_equal(capture_profile(capture, &profile), 0);
    int64_t amount = 0;
    for (size_t i = 0; i < profile->sample_count; i++)
        if (is_frame(profile, sample_frames(profile, i)[0], frame))
            amount += sample_values(profile, i)[1];
    return amount;
}

bool has_comment(struct capture *capture, const char *part) {
    _cleanup_(profile_freep) struct profile *profile = NULL;
    assert_int_equal(capture_profile(capture, &profile), 0);
    for (size_t i = 0; i < profile->comment_count; i++)
        if (strstr(profile_text(profile, profile->comments[i]), part))
            return true;
    return false;
}
