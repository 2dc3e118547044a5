/* The input damages a thread's state, frames, code and strings, which start out sound. Its first
 * byte picks the version, and each four after that overwrite one word.
 *
 * The cache of frames outlasts an input. A failure that does not come again from its input alone
 * needs an entry that an earlier input left: put that damage first, with READ_NOW. */
#include "base/sys.h"
#include "fuzz.h"
#include "preload/interpreter/table.h"
#include "preload/interpreter/weave.h"
#include "preload/python/frames.h"

#define CODE_TYPE 0xc0de0
#define DISTANCE ((size_t)1 << 33)
#define FRAME_COUNT 3
#define NATIVE_COUNT 5
#define OBJECT_SIZE 256

/* In the second byte of a change: the frames are read after it, as well as after the last. */
#define READ_NOW 0x80

/* The first page holds the objects, the second zeros, and the third cannot be read. */
static uint8_t *pages;
static size_t used;

/* The kernel would say that AddressSanitizer's own memory is there, but reading it is fatal. */
#define SHADOW_START ((uintptr_t)0x7fff0000 - MEMORY_VIEW_MAX)
#define SHADOW_END ((uintptr_t)0x100080000000)

__attribute__((weak)) void __asan_init(void);

const uint8_t *__real_memory_view(struct memory *memory, uintptr_t address, size_t size);
const uint8_t *__wrap_memory_view(struct memory *memory, uintptr_t address, size_t size) {
    bool is_shadow = __asan_init && address >= SHADOW_START && address < SHADOW_END;
    return is_shadow ? NULL : __real_memory_view(memory, address, size);
}

static uint8_t *new_object(void) {
    used += OBJECT_SIZE;
    return pages + used - OBJECT_SIZE;
}

static void put_word(uint8_t *at, uintptr_t word) {
    memcpy(at, &word, sizeof word);
}

static void put_int(uint8_t *at, uint32_t number) {
    memcpy(at, &number, sizeof number);
}

static uintptr_t new_string(const struct python_layout *layout, const char *text) {
    uint8_t *string = new_object();
    uint32_t one_byte_kind = layout->string_kind_bits & -layout->string_kind_bits;
    put_word(string + layout->string_length, strlen(text));
    put_int(string + layout->string_state,
            one_byte_kind | layout->string_compact_bit | layout->string_ascii_bit);
    stpcpy((char *)string + layout->string_ascii_data, text);
    return (uintptr_t)string;
}

static uintptr_t new_code(const struct python_layout *layout) {
    uint8_t *code = new_object(), *lines = new_object();
    put_word(lines + layout->object_size, 16);
    memset(lines + layout->bytes_data, 0xd8, 16);
    put_word(code, 1);
    put_word(code + layout->object_type, CODE_TYPE);
    put_word(code + layout->code_name, new_string(layout, "name"));
    put_word(code + layout->code_file, new_string(layout, "file.py"));
    put_word(code + layout->code_lines, (uintptr_t)lines);
    return (uintptr_t)code;
}

static uintptr_t new_thread_state(const struct python_layout *layout) {
    uintptr_t codes[] = {new_code(layout), new_code(layout)}, innermost = 0;
    if (layout->owner_entry) {
        innermost = (uintptr_t)new_object();
        ((uint8_t *)innermost)[layout->frame_owner] = layout->owner_entry;
    }
    for (size_t i = 0; i < FRAME_COUNT; i++) {
        uint8_t *frame = new_object();
        put_word(frame + layout->frame_previous, innermost);
        put_word(frame + layout->frame_code, codes[i % 2]);
        if (layout->code_instructions)
            put_word(frame + layout->frame_instruction, codes[i % 2] + layout->code_instructions);
        innermost = (uintptr_t)frame;
    }
    uint8_t *state = new_object(), *c_frame = new_object();
    put_word(c_frame + layout->c_frame_frame, innermost);
    if (layout->thread_c_frame)
        put_word(state + layout->thread_c_frame, (uintptr_t)c_frame);
    else
        put_word(state + layout->thread_frame, innermost);
    return (uintptr_t)state;
}

static void damage(const uint8_t change[4]) {
    uint8_t *at = pages + (change[0] | (change[1] & 1) << 8) * sizeof(uintptr_t);
    uintptr_t value = change[2] | change[3] << 8;
    const uintptr_t words[] = {
        value,
        -value,
        value << 14,
        (uintptr_t)pages + value % 16 * OBJECT_SIZE,
        (uintptr_t)pages + value % (3 * MEMORY_PAGE),
        (uintptr_t)pages + 2 * MEMORY_PAGE - value % OBJECT_SIZE,
        load_word(at) ^ (uintptr_t)1 << value % 30,
        load_word(at) + value,
    };
    put_word(at, words[change[1] / 2 % ELEMENTSOF(words)]);
}

/* Returns how many frames there are, native ones included. */
static size_t read_and_weave(const struct python *python, uintptr_t state, bool in_place,
                             uint64_t *frames) {
    static struct reading reading;
    reading_clear(&reading);
    memory_start_copying(&reading.memory, true);
    if (in_place)
        memory_read_in_place(&reading.memory);
    python_read_frames(python, &reading, state, false);
    REQUIRE(reading.word_count <= RUN_WORDS_MAX && reading.frame_count <= INTERPRETED_FRAMES_MAX);

    const struct interpreter interpreter = {.object = {100, 200}, .loop = {{100, 150}}};
    uint64_t native[NATIVE_COUNT] = {50, 110, 170, 110, 50};
    uintptr_t stack_pointers[ELEMENTSOF(native)];
    for (size_t i = 0; i < ELEMENTSOF(native); i++)
        stack_pointers[i] = (uintptr_t)pages + i * MEMORY_PAGE / 4;
    struct walk walk = {
        .frames = native, .stack_pointers = stack_pointers, .count = ELEMENTSOF(native)};
    size_t count = weave(&interpreter, &walk, false, reading_runs(&reading), frames);
    REQUIRE(count == reading.frame_count + walk.count);
    return count;
}

/* Only reading in place uses the cache, which holds the frames as they were before. */
static size_t read_both_ways(const struct python *python, uintptr_t state) {
    static uint64_t copied[MIXED_FRAMES_MAX], in_place[MIXED_FRAMES_MAX];
    size_t count = read_and_weave(python, state, false, copied);
    REQUIRE(read_and_weave(python, state, true, in_place) == count);
    REQUIRE(memcmp(copied, in_place, count * sizeof *copied) == 0);
    return count;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (!pages) {
        /* Far from other memory, so that a damaged pointer leads to these pages or to none. */
        uint8_t *space = mmap(NULL, 2 * DISTANCE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        REQUIRE(space != MAP_FAILED && table_open());
        pages = space + DISTANCE;
        REQUIRE(mprotect(pages, 2 * MEMORY_PAGE, PROT_READ | PROT_WRITE) == 0);
    }
    if (size == 0)
        return 0;
    memset(pages, 0, MEMORY_PAGE);
    used = 0;
    struct python python = {&python_layouts[data[0] % ELEMENTSOF(python_layouts)], CODE_TYPE};
    uintptr_t state = new_thread_state(python.layout);

    REQUIRE(read_both_ways(&python, state) == FRAME_COUNT + NATIVE_COUNT);
    for (size_t at = 1; at + 4 <= size; at += 4) {
        damage(data + at);
        if (data[at + 1] & READ_NOW)
            read_both_ways(&python, state);
    }
    read_both_ways(&python, state);
    return 0;
}
