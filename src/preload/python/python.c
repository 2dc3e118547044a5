#include "preload/python/python.h"

#include <pthread.h>
#include <stdatomic.h>

#include "base/dynsym.h"
#include "base/sys.h"
#include "preload/interpreter/thread_keys.h"
#include "preload/python/frames.h"
#include "preload/unwind/walk.h"

#define LOOP_SYMBOL "_PyEval_EvalFrameDefault"
#define RELEASE_CANDIDATE 0xc
#define KEYS_SEARCHED 256
#define NO_KEY KEYS_SEARCHED
#define GIL_INTERVAL_MAX_US 1000000000

/* It ends in two conditions with their mutexes: for taking it, and for handing it over. */
#define GIL_SIZE(layout)                                                                           \
    ((layout)->gil_condition + 2 * (sizeof(pthread_cond_t) + sizeof(pthread_mutex_t)))

static struct python python;
static const struct link_map *_Atomic python_object;

static int (*is_finalizing)(void);

/* The key under which threads were last found to keep their state, or NO_KEY. */
static atomic_uint state_key;

/* The main interpreter's GIL, which is static data of the object; 0 until it has been seen. */
static _Atomic uintptr_t main_gil;
static struct address_range object_range;

/* A program that uses a library's variable holds the copy that counts. */
static void *find_symbol(const struct link_map *object, const char *name) {
    return dynsym_address(dynsym_program(), name) ?: dynsym_address(object, name);
}

unsigned python_minor_version(void) {
    return python_object ? python.layout->minor : 0;
}

void *python_symbol(const char *name) {
    const struct link_map *object = python_object;
    return object ? find_symbol(object, name) : NULL;
}

/* As PY_VERSION_HEX. Before 3.11 no variable holds it, but each version has new functions. */
static unsigned long version_of(const struct link_map *object) {
    const unsigned long *version = dynsym_address(object, "Py_Version");
    if (version)
        return *version;
    if (!dynsym_find(object, "PyFrame_GetCode"))
        return 0;
    return dynsym_find(object, "Py_NewRef") ? 0x030a00f0 : 0x030900f0;
}

/* The end of the unwind entry that starts at the address. */
static uintptr_t function_end(uintptr_t start) {
    uintptr_t inside = start;
    for (size_t step = MIB; step > 0; step /= 2)
        if (walk_function_start(inside + step) == start)
            inside += step;
    return inside + 1;
}

/* On x86-64, gcc moves a function's rare paths far away, under no exported name. Conditional jumps
 * lead there. The same bytes can occur by chance, so the place must come up twice in a row. */
static struct address_range find_cold_part(struct address_range loop) {
    uintptr_t last = 0;
    for (uintptr_t at = loop.start; !HAS_LINK_REGISTER && at + 6 <= loop.end; at++) {
        const uint8_t *code = (const uint8_t *)at;
        if (code[0] != 0x0f || (code[1] & 0xf0) != 0x80)
            continue;
        uintptr_t target = at + 6 + load_int(code + 2);
        uintptr_t start =
            target < loop.start || target >= loop.end ? walk_function_start(target) : 0;
        if (start != 0 && start == last)
            return (struct address_range){start, function_end(start)};
        last = start ?: last;
    }
    return (struct address_range){0};
}

static const char *open_python(const struct link_map *object, struct interpreter *out) {
    unsigned long version = version_of(object);
    unsigned minor = version >> 16 & 0xff;
    if (version < 0x03090000)
        return "this Python is older than 3.9";
    if (version >> 24 != 3 || minor > PYTHON_MINOR_LAST)
        return "this Python is newer than 3.14";
    if ((version >> 4 & 0xf) < RELEASE_CANDIDATE)
        return "this Python is an alpha or beta version";
    if (dynsym_find(object, "_Py_DecRefShared"))
        return "this Python is a free-threaded build";

    const struct python_layout *layout = &python_layouts[minor - PYTHON_MINOR_FIRST];
    const Elf64_Sym *loop = dynsym_find(object, LOOP_SYMBOL);
    const uint8_t *code_type = dynsym_address(object, "PyCode_Type");
    is_finalizing = dynsym_address(object, minor >= 13 ? "Py_IsFinalizing" : "_Py_IsFinalizing");
    if (!loop || !code_type || !is_finalizing || !dynsym_find(object, "_PyRuntime") ||
        load_word(code_type + layout->type_basic_size) != layout->code_size)
        return "this Python is not laid out as a standard build of CPython is";

    uintptr_t start = object->l_addr + loop->st_value;
    out->loop[0] = (struct address_range){start, start + loop->st_size};
    if (minor <= 10)
        out->loop[1] = find_cold_part(out->loop[0]);
    python = (struct python){layout, (uintptr_t)find_symbol(object, "PyCode_Type"),
                             (uintptr_t)find_symbol(object, "_PyRuntime")};
    state_key = NO_KEY;
    main_gil = layout->runtime_gil ? python.runtime + layout->runtime_gil : 0;
    object_range = out->object;
    python_object = object;
    return NULL;
}

static void close_python(void) {
    python_object = NULL;
}

/* The thread's state, if that is what the key holds; or 0. */
static uintptr_t state_under(struct reading *reading, unsigned key) {
    uintptr_t state = key == NO_KEY ? 0 : thread_key_value(reading, key);
    bool is_state =
        state && memory_word(&reading->memory, state + python.layout->thread_id) == reading->thread;
    return is_state ? state : 0;
}

static uintptr_t gil_of(struct reading *reading, uintptr_t state) {
    const struct python_layout *layout = python.layout;
    if (layout->runtime_gil)
        return main_gil;
    uintptr_t interpreter = memory_word(&reading->memory, state + layout->thread_interpreter);
    uintptr_t gil = memory_word(&reading->memory, interpreter + layout->interpreter_gil);
    if (gil >= object_range.start && gil + GIL_SIZE(layout) <= object_range.end)
        main_gil = gil;
    return gil;
}

/* A thread that takes the GIL marks it as locked and then names itself, all under its mutex. */
static bool holds_main_gil(uintptr_t state) {
    const struct python_layout *layout = python.layout;
    uintptr_t gil = main_gil;
    return gil != 0 && *(atomic_int *)(gil + layout->gil_locked) == 1 &&
           *(atomic_int *)(gil + layout->gil_condition + sizeof(pthread_cond_t)) == 0 &&
           *(atomic_uintptr_t *)(gil + layout->gil_holder) == state;
}

/* A thread's frames keep their code alive, with one exception. The thread that shuts Python down,
 * which is the main one and holds the GIL, frees the frames of all others while they still run. */
static bool frames_will_stay(struct reading *reading) {
    unsigned key = state_key;
    if (!reading->memory.is_own_thread || key == NO_KEY)
        return false;
    return holds_main_gil(thread_key_value(reading, key)) ||
           (!is_finalizing() && sys_gettid() == sys_call(SYS_getpid));
}

/* Frames are half built only between calls. Python's own tracemalloc also follows them unchecked
 * from within any allocation that is made under the GIL. */
static bool frames_are_whole(const struct reading *reading, uintptr_t state) {
    return reading->is_in_call && holds_main_gil(state) && !is_finalizing();
}

static bool has_function(const struct reading *reading) {
    for (size_t i = 0; i < reading->word_count; i++)
        if (!is_end_of_run(reading->words[i]) && frame_function(reading->words[i]) != FUNCTION_CUT)
            return true;
    return false;
}

/* Where the runtime notes its key differs from build to build. So the key is the one whose value
 * names this thread and leads to code. */
static void search_keys(struct reading *reading) {
    for (unsigned key = 0; key < KEYS_SEARCHED; key++) {
        uintptr_t state = state_under(reading, key);
        if (state == 0)
            continue;
        python_read_frames(&python, reading, state, false);
        if (has_function(reading)) {
            state_key = key;
            return;
        }
        reading_clear(reading);
    }
}

static void read_stack(struct reading *reading) {
    bool will_stay = frames_will_stay(reading);
    if (will_stay)
        memory_read_in_place(&reading->memory);
    uintptr_t state = state_under(reading, state_key);
    if (state != 0)
        python_read_frames(&python, reading, state, frames_are_whole(reading, state));
    if (state != 0 && main_gil == 0)
        gil_of(reading, state);
    /* Python gets a new key if it is started again. */
    if (reading->is_in_interpreter && reading->word_count == 0) {
        will_stay = false;
        memory_start_copying(&reading->memory, reading->memory.is_own_thread);
        search_keys(reading);
    }
    /* Other code may have taken the place of what was freed. */
    if (!will_stay && is_finalizing())
        reading_clear(reading);
}

static bool read_lock(struct reading *reading, struct address_range *futexes, uintptr_t *holder) {
    const struct python_layout *layout = python.layout;
    uintptr_t address = gil_of(reading, state_under(reading, state_key));
    const uint8_t *gil = memory_view(&reading->memory, address, layout->gil_condition);
    if (!gil)
        return false;
    uintptr_t interval = load_word(gil + layout->gil_interval);
    uintptr_t last_holder = load_word(gil + layout->gil_holder);
    uint32_t locked = load_int(gil + layout->gil_locked);
    if (interval == 0 || interval > GIL_INTERVAL_MAX_US || locked > 1)
        return false;
    *futexes = (struct address_range){address + layout->gil_condition, address + GIL_SIZE(layout)};
    *holder = locked ? memory_word(&reading->memory, last_holder + layout->thread_id) : 0;
    return true;
}

const struct language python_language = {
    .name = "python",
    .title = "Python",
    .symbol = "Py_IsInitialized",
    .open = open_python,
    .close = close_python,
    .read_stack = read_stack,
    .read_lock = read_lock,
};
