#include "preload/python/code.h"

#include <stdatomic.h>

#include "base/hash.h"
#include "preload/interpreter/table.h"
#include "preload/python/lines.h"
#include "preload/python/text.h"

#define CACHE_SIZE 4096

/* Freed code leaves its addresses to the next, and often all of them at once. So addresses only
 * find an entry, and it counts if the texts and the line table there still have the same hash.
 *
 * `check` covers the other fields, so an entry that two threads wrote at once matches nothing. */
static struct cached_frame {
    _Atomic uint64_t check, frame, contents, line_bytes;
} cache[CACHE_SIZE] _bulky_;

/* A freed object has a count of 0, or an allocator's pointer in its place. 3.14 has flags in the
 * top 16 bits. */
static bool is_alive(uintptr_t reference_count) {
    return (uint32_t)reference_count != 0 && (uint16_t)(reference_count >> 32) == 0;
}

bool python_read_code(const struct python *python, struct memory *memory, uintptr_t address,
                      struct python_code *out) {
    const struct python_layout *layout = python->layout;
    const uint8_t *code = memory_view(memory, address, layout->code_size);
    if (!code || load_word(code + layout->object_type) != python->code_type ||
        !is_alive(load_word(code)))
        return false;
    out->name = load_word(code + layout->code_name);
    out->file = load_word(code + layout->code_file);
    out->lines = load_word(code + layout->code_lines);
    out->first_line = load_int(code + layout->code_first_line);
    out->first_traceable =
        layout->code_first_traceable ? load_int(code + layout->code_first_traceable) : 0;
    return true;
}

static bool read_line(const struct python_layout *layout, struct memory *memory,
                      const struct python_code *code, int64_t offset, struct found_line *out) {
    const uint8_t *header = memory_view(memory, code->lines, layout->bytes_data);
    if (!header)
        return false;
    size_t whole_size = load_word(header + layout->object_size);
    size_t size = MIN(whole_size, MEMORY_VIEW_MAX);
    const uint8_t *table = memory_view(memory, code->lines + layout->bytes_data, size);
    if (!table)
        return false;
    *out = (struct found_line){code->first_line};
    if (offset >= 0)
        *out = python_find_line(layout->minor, table, size, code->first_line, offset);
    if (size < whole_size && out->bytes_used == size)
        out->line = 0;
    return true;
}

static __attribute__((noinline)) uint64_t make_frame(const struct python_layout *layout,
                                                     struct reading *reading,
                                                     const struct python_code *code, int64_t offset,
                                                     struct found_line *line) {
    struct memory *memory = &reading->memory;
    struct interpreted_function *function = &reading->function;
    function->first_line = code->first_line;
    char *end = reading->function_room + offsetof(struct interpreted_function, texts);
    end = python_copy_text(layout, memory, code->name, FUNCTION_NAME_MAX, end);
    if (end)
        end = python_copy_text(layout, memory, code->file, FUNCTION_FILE_MAX, end);
    if (!end || !read_line(layout, memory, code, offset, line))
        return 0;
    return interpreted_frame(table_add_function(function, end - reading->function_room),
                             line->line);
}

/* Reads in place, without asking the kernel: the code is alive and holds these three objects, and
 * make_frame() has read them at the same addresses. 0 if they cannot be hashed. */
static uint64_t hash_contents(const struct python_layout *layout, const struct python_code *code,
                              size_t line_bytes) {
    const uint8_t *lines = (const uint8_t *)code->lines;
    size_t size = load_word(lines + layout->object_size);
    uint64_t hash = hash_bytes(size, lines + layout->bytes_data, MIN(size, line_bytes));
    hash = python_hash_text(layout, (const uint8_t *)code->name, FUNCTION_NAME_MAX, hash);
    return python_hash_text(layout, (const uint8_t *)code->file, FUNCTION_FILE_MAX, hash);
}

static uint64_t check_of(uint64_t key, uint64_t frame, uint64_t contents, uint64_t line_bytes) {
    return hash_mix(hash_mix(hash_mix(key, frame), contents), line_bytes);
}

/* Not inlined: that keeps its variables off the handler's deepest path, which is that of copying.
 */
static __attribute__((noinline)) uint64_t cached_frame(const struct python_layout *layout,
                                                       struct reading *reading,
                                                       const struct python_code *code,
                                                       int64_t offset) {
    struct found_line line;
    uint64_t key = hash_mix(hash_mix(hash_mix(0, code->name), code->file), code->lines);
    key = hash_mix(hash_mix(key, offset), (uint64_t)layout->minor << 32 | code->first_line);
    struct cached_frame *entry = &cache[key % CACHE_SIZE];
    uint64_t frame = entry->frame, contents = entry->contents, line_bytes = entry->line_bytes;
    if (entry->check == check_of(key, frame, contents, line_bytes) &&
        hash_contents(layout, code, line_bytes) == contents)
        return frame;

    frame = make_frame(layout, reading, code, offset, &line);
    contents = frame ? hash_contents(layout, code, line.bytes_used) : 0;
    if (contents != 0) {
        entry->frame = frame;
        entry->contents = contents;
        entry->line_bytes = line.bytes_used;
        entry->check = check_of(key, frame, contents, line.bytes_used);
    }
    return frame;
}

uint64_t python_code_frame(const struct python *python, struct reading *reading,
                           const struct python_code *code, int64_t offset) {
    if (reading->memory.access != MEMORY_COPIED)
        return cached_frame(python->layout, reading, code, offset);
    /* Copying all that an entry is checked against costs as much as making the frame. */
    struct found_line line;
    memory_expect(&reading->memory, code->parts, ELEMENTSOF(code->parts));
    return make_frame(python->layout, reading, code, offset, &line);
}
