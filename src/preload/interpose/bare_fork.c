#include "preload/interpose/bare_fork.h"

#include <dlfcn.h>
#include <stdatomic.h>

#include "preload/heap/allocator.h"
#include "preload/interpose/program_threads.h"
#include "preload/runtime/interrupted.h"
#include "preload/runtime/next.h"

#define HANDLERS_MAX 256

/* All of glibc's allocator, some 20 KiB of code, lies this close to malloc(). */
#define ALLOCATOR_REACH (24 * KIB)

static struct handlers {
    void (*prepare)(void), (*parent)(void), (*child)(void);
    atomic_bool is_live;
} list[HANDLERS_MAX] _bulky_;

static atomic_size_t count;

/* In a child of bare_fork(): one of our threads may have held the lock of its arena. */
static bool may_have_stuck_lock;

void bare_fork_add_handlers(void (*prepare)(void), void (*parent)(void), void (*child)(void)) {
    size_t number = count++;
    if (number >= HANDLERS_MAX)
        return;
    list[number].prepare = prepare;
    list[number].parent = parent;
    list[number].child = child;
    list[number].is_live = true;
}

static bool is_loaded(void (*function)(void)) {
    struct dl_find_object found;
    return !function || _dl_find_object((void *)function, &found) == 0;
}

void bare_fork_forget_unloaded(void) {
    for (size_t i = 0; allocator_choice.is_glibc && i < MIN(count, HANDLERS_MAX); i++)
        if (list[i].is_live &&
            !(is_loaded(list[i].prepare) && is_loaded(list[i].parent) && is_loaded(list[i].child)))
            list[i].is_live = false;
}

bool bare_fork_is_needed(void) {
    if (!allocator_choice.is_glibc || program_threads_are_many() || count > HANDLERS_MAX)
        return false;
    uintptr_t middle = (uintptr_t)allocator_choice.next.malloc;
    return may_have_stuck_lock ||
           interrupted_within(middle - ALLOCATOR_REACH, middle + ALLOCATOR_REACH);
}

pid_t bare_fork(void) {
    /* A handler may register more, which are not for this fork. */
    size_t end = MIN(count, HANDLERS_MAX);
    for (size_t i = end; i-- > 0;)
        if (list[i].is_live && list[i].prepare)
            list[i].prepare();

    pid_t pid = NEXT(_Fork)();
    KEEP_ERRNO;
    may_have_stuck_lock |= pid == 0;
    for (size_t i = 0; i < end; i++) {
        void (*after)(void) = pid == 0 ? list[i].child : list[i].parent;
        if (list[i].is_live && after)
            after();
    }
    return pid;
}
