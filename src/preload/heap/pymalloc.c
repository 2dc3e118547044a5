#include "preload/heap/pymalloc.h"

#include "preload/heap/allocator.h"
#include "preload/heap/countdown.h"
#include "preload/heap/front.h"
#include "preload/heap/hook.h"
#include "preload/python/python.h"
#include "preload/sampler/interpreters.h"
#include "preload/sampler/threads.h"

/* pymalloc passes larger blocks on to malloc, where they have their chance of a sample. */
#define SMALL_MAX 512
#define CLASS_STEP 16

/* So many samples of malloc's, with none of ours between, make us look whether we are still there.
 */
#define PATIENCE 16

/* PyMemAllocatorEx and PyMemAllocatorDomain. */
struct python_allocator {
    void *context;
    void *(*malloc)(void *context, size_t size);
    void *(*calloc)(void *context, size_t count, size_t size);
    void *(*realloc)(void *context, void *block, size_t size);
    void (*free)(void *context, void *block);
};

enum domain {
    DOMAIN_RAW,
    DOMAIN_MEMORY,
    DOMAIN_OBJECT
};

/* Ours keep the contexts of these, so a thread may see any mixture of the old and the new. */
static struct python_allocator next, raw;

static THREAD_LOCAL bool has_called_raw_malloc;
static bool was_wrapped, must_print_statistics;
static atomic_bool is_looking;
static atomic_int patience;
static const char *_Atomic obstacle;

/* The size of the block in an arena, or 0 if it would come from malloc. */
static inline size_t small_size(size_t size) {
    return size <= SMALL_MAX ? roundup(size, CLASS_STEP) : 0;
}

/* Moves a chosen block, which may be NULL, out of the arenas, by asking for too much for them. */
static void *sample(void *context, void *block, size_t size) {
    patience = PATIENCE;
    bool was_working = working_for_us;
    working_for_us = true; /* so that it gets no second chance in malloc */
    has_called_raw_malloc = false;
    void *moved = next.realloc(context, block, SMALL_MAX + 1);
    working_for_us = was_working;
    if (!moved)
        return next.realloc(context, block, size);
    if (has_called_raw_malloc)
        return hook_sample(moved, small_size(size), SOURCE_PYTHON);
    /* It was malloc's already, and stays so however small it becomes. Or else the program has
     * replaced the raw allocator, and we would not see the block's end. */
    return next.realloc(context, moved, size) ?: moved;
}

/* As in front.h, all but the fast paths are apart, so that those need no frame. */
static __attribute__((noinline)) void *slow_realloc(void *context, void *block, size_t size) {
    return countdown_chooses(small_size(size)) ? sample(context, block, size)
                                               : next.realloc(context, block, size);
}

static __attribute__((noinline)) void *slow_calloc(void *context, size_t size) {
    void *block = slow_realloc(context, NULL, size);
    return block ? memset(block, 0, size) : NULL;
}

static void *sampling_malloc(void *context, size_t size) {
    return countdown_passes(small_size(size)) ? next.malloc(context, size)
                                              : slow_realloc(context, NULL, size);
}

static void *sampling_calloc(void *context, size_t count, size_t size) {
    size_t bytes = front_array_size(count, size);
    return countdown_passes(small_size(bytes)) ? next.calloc(context, count, size)
                                               : slow_calloc(context, bytes);
}

static void *sampling_realloc(void *context, void *block, size_t size) {
    return countdown_passes(small_size(size)) ? next.realloc(context, block, size)
                                              : slow_realloc(context, block, size);
}

static void *noting_raw_malloc(void *context, size_t size) {
    has_called_raw_malloc = true;
    return raw.malloc(context, size);
}

/* The block is malloc's to sample from here on. */
static void *noting_raw_realloc(void *context, void *block, size_t size) {
    if (live_may_hold(block))
        live_remove_of(block, SOURCE_PYTHON);
    return raw.realloc(context, block, size);
}

static void noting_raw_free(void *context, void *block) {
    if (live_may_hold(block))
        live_remove_of(block, SOURCE_PYTHON);
    raw.free(context, block);
}

/* Only while pymalloc is bare: a wrapper under ours would take ours away when it leaves, and the
 * samples would then never end. */
static void wrap(void) {
    void (*get)(enum domain, struct python_allocator *) = python_symbol("PyMem_GetAllocator");
    void (*set)(enum domain, struct python_allocator *) = python_symbol("PyMem_SetAllocator");
    if (!get || !set)
        return;
    get(DOMAIN_RAW, &raw);
    get(DOMAIN_OBJECT, &next);
    /* A build for debugging, or one without pymalloc. */
    if (next.context || next.malloc == raw.malloc)
        return;
    struct python_allocator noting = {raw.context, noting_raw_malloc, raw.calloc,
                                      noting_raw_realloc, noting_raw_free};
    struct python_allocator sampling = {next.context, sampling_malloc, sampling_calloc,
                                        sampling_realloc, next.free};
    set(DOMAIN_RAW, &noting);
    set(DOMAIN_MEMORY, &sampling);
    set(DOMAIN_OBJECT, &sampling);
    was_wrapped = true;
}

static bool answers_yes(const char *function) {
    int (*ask)(void) = python_symbol(function);
    return ask && ask();
}

void pymalloc_start(void) {
    /* Python prints them only if it finds its own functions in place. */
    must_print_statistics = (getenv("PYTHONMALLOCSTATS") ?: "")[0] != '\0';
    if (!allocator_choice.unavailable && !must_print_statistics && !answers_yes("Py_IsInitialized"))
        wrap();
}

/* Returns the obstacle. */
static const char *wrap_if_bare(void) {
    const char *(*get_name)(void) = python_symbol("_PyMem_GetCurrentAllocatorName");
    const char *name = get_name ? get_name() : NULL;
    if (!name)
        return was_wrapped ? NULL : "another tool has replaced or wrapped Python's allocator";
    if (startswith(name, "malloc"))
        return NULL;
    if (!streq(name, "pymalloc"))
        return "Python uses mimalloc or its debugging allocator (PYTHONMALLOC, -X dev)";
    if (must_print_statistics)
        return "PYTHONMALLOCSTATS is set";
    wrap();
    return NULL;
}

/* If so, the interpreter cannot be unloaded meanwhile. */
static bool passes_through_python(const uint64_t *frames, size_t count) {
    const struct found_interpreter *found = interpreter_current();
    for (size_t i = 0; found && found->language == &python_language && i < count; i++)
        if (frame_type(frames[i]) == FRAME_TYPE_NATIVE &&
            frame_address(frames[i]) >= found->code.object.start &&
            frame_address(frames[i]) < found->code.object.end)
            return true;
    return false;
}

void pymalloc_catch_up(const uint64_t *frames, size_t count) {
    if (!passes_through_python(frames, count))
        return;
    /* While it starts or ends, it changes its allocators itself. */
    if (!answers_yes("Py_IsInitialized")) {
        patience = 0;
        return;
    }
    if (patience > 0) {
        patience--;
        return;
    }
    /* From 3.12, a lock covers each copy of an allocator. It is free, since those who make one hold
     * the GIL. Subinterpreters can have several of those, so we also keep out of our own way. */
    if (!answers_yes("PyGILState_Check") || atomic_exchange(&is_looking, true))
        return;
    KEEP_ERRNO;
    obstacle = wrap_if_bare();
    patience = PATIENCE;
    is_looking = false;
}

const char *pymalloc_obstacle(void) {
    return obstacle;
}

void pymalloc_after_fork(void) {
    is_looking = false;
}
