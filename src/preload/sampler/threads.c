#include "preload/sampler/threads.h"
#include "base/pages.h"

#include <pthread.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <sys/resource.h>

/* A guard page is a mapping of its own, and the program's threads need those more. */
#define GUARDED_AREAS_MAX 2048

THREAD_LOCAL struct thread *current_thread;
THREAD_LOCAL bool working_for_us;
_Atomic uint32_t thread_names_version = 1;

static struct thread *slots;
static size_t slots_max = THREADS_MAX;
static _Atomic size_t slot_count;
static struct thread *free_slots;
static struct lock slots_lock;

int threads_init(void) {
    /* A slot is of no use without an area, and a limit on address space leaves room for few. */
    struct rlimit limit;
    if (getrlimit(RLIMIT_AS, &limit) == 0)
        slots_max = MIN(THREADS_MAX, MAX(limit.rlim_cur / sizeof(struct thread_area), 4096));
    slots = pages_map(slots_max * sizeof *slots);
    return slots ? 0 : -ENOMEM;
}

size_t threads_all(struct thread **threads) {
    *threads = slots;
    return slot_count;
}

static struct thread *take_slot(void) {
    HOLD(&slots_lock);
    struct thread *thread = free_slots;
    if (thread) {
        free_slots = thread->next_free;
    } else if (slot_count < slots_max) {
        thread = &slots[slot_count++];
    }
    return thread;
}

static struct thread_area *map_area(bool guarded) {
    KEEP_ERRNO;
    size_t guard = getauxval(AT_PAGESZ);
    char *pages = pages_map_unlisted(guard + sizeof(struct thread_area));
    if (pages && guarded)
        mprotect(pages, guard, PROT_NONE);
    return pages ? (struct thread_area *)(pages + guard) : NULL;
}

struct thread *thread_reserve(void) {
    struct thread *thread = take_slot();
    if (!thread)
        return NULL;
    if (!thread->area)
        thread->area = map_area(thread - slots < GUARDED_AREAS_MAX);
    if (!thread->area) {
        thread_release(thread);
        return NULL;
    }
    thread->is_adopted = thread->has_labels = false;
    thread->name_version = 0;
    thread->history_carry_ns = -1;
    thread->stack_low = thread->stack_high = 0;
    return thread;
}

void thread_release(struct thread *thread) {
    HOLD(&slots_lock);
    thread->next_free = free_slots;
    free_slots = thread;
}

void thread_use_signal_stack(void) {
    stack_t stack = {.ss_sp = current_thread->area->signal_stack, .ss_size = SIGNAL_STACK_SIZE};
    sys_call(SYS_sigaltstack, &stack, NULL);
}

void thread_enter(struct thread *thread, uintptr_t stack_low, uintptr_t stack_high) {
    thread->stack_low = stack_low;
    thread->stack_high = stack_high;
    thread->handle = pthread_self();
    thread->waits_since_ns = 0;
    current_thread = thread;
    thread->tid = sys_gettid();
}

void thread_leave(void) {
    struct thread *thread = TAKE_PTR(current_thread);
    /* The next thread in this slot gets the signal stack, so this one must let go of it. */
    stack_t off = {.ss_flags = SS_DISABLE}, old = {0};
    if (sys_call(SYS_sigaltstack, &off, &old) < 0)
        return;
    if (!(old.ss_flags & SS_DISABLE) && old.ss_sp != thread->area->signal_stack)
        sys_call(SYS_sigaltstack, &old, NULL);
    thread_release(thread);
}

void threads_after_fork(void) {
    slots_lock = (struct lock){0};
    free_slots = NULL;
    for (struct thread *thread = slots + slot_count; thread-- > slots;) {
        thread->lock = (struct lock){0};
        thread->period = thread->perf_period = 0;
        thread->is_sampled_from_birth = false;
        thread->history_carry_ns = -1;
        thread->tid = thread == current_thread ? sys_gettid() : 0;
        if (thread != current_thread)
            thread_release(thread);
    }
}

_hot_ const char *thread_name(struct thread *thread) {
    uint32_t version = atomic_load_explicit(&thread_names_version, memory_order_relaxed);
    if (thread->name_version != version) {
        sys_call(SYS_prctl, PR_GET_NAME, thread->name);
        thread->name_version = version;
    }
    return thread->name;
}

int thread_set_label(const char *key, const char *value) {
    struct thread *thread = current_thread;
    if (!thread)
        return -ENOTSUP;
    struct labels *labels = &thread->area->labels;
    uint32_t version = labels->version;
    const char *old = labels->copies[version % 2].text;
    bool keeps_others = key && thread->has_labels;
    const char *old_end = keeps_others ? old + labels->copies[version % 2].size : old;
    char *text = labels->copies[(version + 1) % 2].text, *end = text;

    while (old < old_end) {
        const char *old_value = old + strlen(old) + 1, *next = old_value + strlen(old_value) + 1;
        if (!streq(old, key))
            end = mempcpy(end, old, next - old);
        old = next;
    }
    if (key && value) {
        if (strlen(key) + strlen(value) + 2 > (size_t)(text + LABELS_SIZE - end))
            return -ENOSPC;
        end = stpcpy(stpcpy(end, key) + 1, value) + 1;
    }
    labels->copies[(version + 1) % 2].size = end - text;
    atomic_store_explicit(&labels->version, version + 1, memory_order_release);
    atomic_signal_fence(memory_order_seq_cst);
    thread->has_labels = true;
    return 0;
}

_hot_ size_t thread_get_labels(const struct thread *thread, char *text) {
    const struct labels *labels = &thread->area->labels;
    for (int tries = 0; thread->has_labels && tries < 4; tries++) {
        uint32_t version = labels->version;
        size_t size = MIN(labels->copies[version % 2].size, LABELS_SIZE);
        memcpy(text, labels->copies[version % 2].text, size);
        atomic_thread_fence(memory_order_acquire);
        if (labels->version == version)
            return size;
    }
    return 0;
}

size_t thread_slots(void) {
    return slot_count;
}

/* A thread can be adopted in the moment before it enters a slot of its own. */
static pid_t tid_unless_moved(const struct thread *thread) {
    pid_t tid = thread->tid;
    for (size_t i = 0, count = tid != 0 && thread->is_adopted ? slot_count : 0; i < count; i++)
        if (slots[i].tid == tid && !slots[i].is_adopted)
            return 0;
    return tid;
}

void thread_describe(size_t slot, struct thread_info *info) {
    const struct thread *thread = &slots[slot];
    uintptr_t area = (uintptr_t)thread->area;
    *info = (struct thread_info){.tid = tid_unless_moved(thread),
                                 .stack = {thread->stack_low, thread->stack_high},
                                 .our_pages = {area, area ? area + sizeof *thread->area : 0},
                                 .handle = thread->is_adopted ? 0 : thread->handle};
    int64_t since = thread->waits_since_ns;
    struct program_lock awaited = thread->awaited;
    atomic_thread_fence(memory_order_acquire);
    if (since != 0 && since == thread->waits_since_ns && !thread->is_adopted)
        info->wait = (struct lock_span){awaited, .start_ns = since};
}

size_t thread_labels(size_t slot, char labels[LABELS_SIZE]) {
    return thread_get_labels(&slots[slot], labels);
}
