#include "preload/heap/pymalloc.h"

#include "preload/heap/allocator.h"
#include "preload/heap/countdown.h"
#include "preload/heap/front.h"
#include "preload/heap/hook.h"
#include "preload/python/python.h"
#include "preload/sampler/interpreters.h"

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

static THREAD_LOCAL bool has_called_raw;
static bool was_wrapped, must_print_statistics;
static atomic_bool is_looking;
static atomic_int patience;
static const char *_Atomic obstacle;

/* The size of the block in an arena, or 0 if it would come from malloc. */
static inline size_t small_size(size_t size) {
    return size <= SMALL_MAX ? roundup(size, CLASS_STEP) : 0;
}

static bool chooses(size_t size) {
    bool is_chosen = countdown_chooses(small_size(size));
    if (is_chosen)
        patience = PATIENCE;
    return is_chosen;
}

/* As in front.h, all but the fast paths are apart, so that those need no frame. */
static __attribute__((noinline)) void *slow_malloc(void *context, size_t size) {
    bool is_chosen = chooses(size);
    void *block = next.malloc(context, size);
    return is_chosen ? hook_sample(block, small_size(size), SOURCE_PYTHON) : block;
}

static void *sampling_malloc(void *context, size_t size) {
    return countdown_passes(small_size(size)) ? next.malloc(context, size)
                                              : slow_malloc(context, size);
}

static void *sampling_calloc(void *context, size_t count, size_t size) {
    size_t bytes = front_array_size(count, size);
    if (countdown_passes(small_size(bytes)) || !chooses(bytes))
        return next.calloc(context, count, size);
    return hook_sample(next.calloc(context, count, size), small_size(bytes), SOURCE_PYTHON);
}

static void *noting_raw_realloc(void *context, void *block, size_t size) {
    has_called_raw = true;
    return raw.realloc(context, block, size);
}

/* A block from malloc stays there however small it becomes, and is not ours to sample. */
static __attribute__((noinline)) void *slow_realloc(void *context, void *block, size_t size) {
    bool is_chosen = chooses(size);
    struct live_slot *old = live_detach(block);
    if (old && live_source(old) != SOURCE_PYTHON) {
        live_reattach(old);
        old = NULL;
    }
    has_called_raw = false;
    void *made = next.realloc(context, block, size);
    if (made)
        hook_resample(old, is_chosen && !has_called_raw ? made : NULL, small_size(size),
                      SOURCE_PYTHON);
    else
        live_reattach(old);
    return made;
}

static void *sampling_realloc(void *context, void *block, size_t size) {
    bool passes = !live_may_hold(block) && countdown_passes(small_size(size));
    return passes ? next.realloc(context, block, size) : slow_realloc(context, block, size);
}

static __attribute__((noinline)) void slow_free(void *context, void *block) {
    live_remove(block);
    next.free(context, block);
}

static void sampling_free(void *context, void *block) {
    if (live_may_hold(block))
        slow_free(context, block);
    else
        next.free(context, block);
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
    struct python_allocator noting = raw, sampling = {NULL, sampling_malloc, sampling_calloc,
                                                      sampling_realloc, sampling_free};
    noting.realloc = noting_raw_realloc;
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
