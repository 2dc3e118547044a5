#include "core/locks/futex_users.h"

#include "abi/host.h"
#include "base/array.h"
#include "core/procfs/objects.h"
#include "lib/symbol/lookup.h"

#define FRAMES_JUDGED 10
/* syscall(), two helpers and the lock's own function. Further out, a name is only a caller's. */
#define NEAR 4

struct rule {
    const char *text;
    enum {
        CONTAINS,
        ENDS_IN
    } test;
    enum futex_use use;
    size_t reach; /* how far from the leaf it counts */
};

// clang-format off
static const struct rule rules[] = {
    /* Abseil builds these on its mutex, so they overrule what lies within them. */
    {"::Mutex::Await", CONTAINS, FUTEX_USE_WORK, FRAMES_JUDGED},
    {"LockWhen", CONTAINS, FUTEX_USE_WORK, FRAMES_JUDGED},
    {"::Notification::Wait", CONTAINS, FUTEX_USE_WORK, FRAMES_JUDGED},
    {"::BlockingCounter::Wait", CONTAINS, FUTEX_USE_WORK, FRAMES_JUDGED},
    {"::Barrier::Block", CONTAINS, FUTEX_USE_WORK, FRAMES_JUDGED},
#define OVERRULING_RULES 5
    {"::CondVar::", CONTAINS, FUTEX_USE_WORK, FRAMES_JUDGED},
    {"::Mutex::LockSlow", CONTAINS, FUTEX_USE_QUEUE, FRAMES_JUDGED},
    {"SpinLock::SlowLock", ENDS_IN, FUTEX_USE_LOCK, NEAR},
    /* Rust's own, and parking_lot */
    {"::Condvar", CONTAINS, FUTEX_USE_WORK, FRAMES_JUDGED},
    {"lock_contended", ENDS_IN, FUTEX_USE_LOCK, FRAMES_JUDGED},
    {"::read_contended", ENDS_IN, FUTEX_USE_LOCK, FRAMES_JUDGED},
    {"::write_contended", ENDS_IN, FUTEX_USE_LOCK, FRAMES_JUDGED},
    {"parking_lot::raw_mutex::", CONTAINS, FUTEX_USE_QUEUE, FRAMES_JUDGED},
    {"parking_lot::raw_rwlock::", CONTAINS, FUTEX_USE_QUEUE, FRAMES_JUDGED},
    /* Anybody's */
    {"cond_wait", CONTAINS, FUTEX_USE_WORK, NEAR},
    {"cond_timedwait", CONTAINS, FUTEX_USE_WORK, NEAR},
    {"_lock", ENDS_IN, FUTEX_USE_LOCK, NEAR},
    {"::lock", ENDS_IN, FUTEX_USE_LOCK, NEAR},
    {"Lock", ENDS_IN, FUTEX_USE_LOCK, NEAR},
    {"lock_slow", ENDS_IN, FUTEX_USE_LOCK, NEAR},
    {"lock_slowpath", ENDS_IN, FUTEX_USE_LOCK, NEAR},
    {"__cxa_guard_acquire", ENDS_IN, FUTEX_USE_LOCK, NEAR},
    {"lock_acquire", ENDS_IN, FUTEX_USE_LOCK, NEAR},
};
// clang-format on

struct futex_user {
    uint64_t frame;
    bool has_name;
    const struct rule *rule; /* the first that its name fits, or NULL */
};

void futex_users_done(struct futex_users *users) {
    free(users->items);
    hash_index_done(&users->index);
}

static const struct rule *find_rule(const char *name) {
    for (const struct rule *rule = rules; rule < rules + ELEMENTSOF(rules); rule++)
        if (rule->test == CONTAINS ? strstr(name, rule->text) != NULL : endswith(name, rule->text))
            return rule;
    return NULL;
}

static const struct futex_user *find_user(const struct futex_users *users, uint64_t frame) {
    size_t cursor = 0;
    for (uint32_t i;
         (i = hash_index_next(&users->index, hash_mix(0, frame), &cursor)) != HASH_NONE;)
        if (users->items[i].frame == frame)
            return &users->items[i];
    return NULL;
}

static void add_user(struct futex_users *users, uint64_t frame, const char *name) {
    if (!find_user(users, frame) &&
        ARRAY_RESERVE(users->items, users->capacity, users->count + 1) == 0 &&
        hash_index_add(&users->index, hash_mix(0, frame), users->count) == 0)
        users->items[users->count++] = (struct futex_user){frame, name[0] != '\0', find_rule(name)};
}

/* Without memory, it leaves frames for the next time. */
static void learn(struct futex_users *users, const uint64_t *frames, size_t count) {
    struct lookup lookups[FRAMES_JUDGED] = {0};
    size_t new_count = 0;
    for (size_t i = 0; i < count; i++)
        if (!find_user(users, frames[i]))
            lookups[new_count++].address = frame_address(frames[i]);
    if (new_count == 0)
        return;
    _cleanup_(objects_done) struct objects objects;
    int r = objects_init(&objects)
                ?: lookup_symbols(objects.modules, objects.module_count, lookups, new_count);
    for (size_t i = 0; r == 0 && i < count; i++) {
        size_t at = lookups_from(lookups, new_count, frame_address(frames[i]));
        if (at < new_count)
            add_user(users, frames[i], buffer_text(&lookups[at].name));
    }
    for (size_t i = 0; i < new_count; i++)
        buffer_done(&lookups[i].name);
}

static size_t innermost_frames(const struct stack *stack, uint64_t frames[FRAMES_JUDGED]) {
    size_t count = 0;
    for (size_t i = 0; stack && i < stack_depth(stack) && count < FRAMES_JUDGED; i++) {
        uint64_t frame = stack->frames[i];
        bool is_ours =
            frame_address(frame) >= host->code.start && frame_address(frame) < host->code.end;
        if (frame_type(frame) == FRAME_TYPE_NATIVE && !is_ours)
            frames[count++] = frame;
    }
    return count;
}

enum futex_use futex_users_judge(struct futex_users *users, const struct stack *stack) {
    uint64_t frames[FRAMES_JUDGED];
    size_t count = innermost_frames(stack, frames);
    learn(users, frames, count);

    enum futex_use use = FUTEX_USE_OTHER;
    bool has_nameless = false;
    for (size_t i = 0; i < count; i++) {
        const struct futex_user *user = find_user(users, frames[i]);
        const struct rule *rule = user && user->rule && i < user->rule->reach ? user->rule : NULL;
        has_nameless |= i < 2 && !(user && user->has_name);
        if (rule && (use == FUTEX_USE_OTHER || rule < rules + OVERRULING_RULES))
            use = rule->use;
    }
    return use == FUTEX_USE_OTHER && has_nameless ? FUTEX_USE_UNKNOWN : use;
}
