#include "preload/python/text.h"

#include "base/hash.h"

#define REPLACEMENT 0xfffd

struct characters {
    size_t count, width;
    size_t offset; /* from the start of the string, or 0 if a pointer leads to them */
};

static struct characters characters_of(const struct python_layout *layout, const uint8_t *string) {
    uint32_t state = load_int(string + layout->string_state);
    struct characters characters = {.count = load_word(string + layout->string_length),
                                    .width = (state & layout->string_kind_bits) >>
                                             __builtin_ctz(layout->string_kind_bits)};
    if (state & layout->string_compact_bit)
        characters.offset = state & layout->string_ascii_bit ? layout->string_ascii_data
                                                             : layout->string_compact_data;
    return characters;
}

static bool has_valid_width(struct characters characters) {
    return characters.width == 1 || characters.width == 2 || characters.width == 4;
}

static uint32_t character_at(const uint8_t *data, size_t width, size_t position) {
    uint32_t character = 0;
    for (size_t i = 0; i < width; i++)
        character |= (uint32_t)data[position * width + i] << 8 * i;
    bool is_surrogate = character >= 0xd800 && character <= 0xdfff;
    return character == 0 || is_surrogate || character > 0x10ffff ? REPLACEMENT : character;
}

static char *put_utf8(char *out, uint32_t character) {
    static const uint8_t first_bits[] = {0, 0xc0, 0xe0, 0xf0};
    int more = (character >= 0x80) + (character >= 0x800) + (character >= 0x10000);
    *out++ = (char)(first_bits[more] | character >> 6 * more);
    while (more-- > 0)
        *out++ = (char)(0x80 | (character >> 6 * more & 0x3f));
    return out;
}

char *python_copy_text(const struct python_layout *layout, struct memory *memory, uintptr_t string,
                       size_t limit, char *out) {
    const uint8_t *header = memory_view(memory, string, layout->string_ascii_data);
    if (!header)
        return NULL;
    struct characters characters = characters_of(layout, header);
    if (!has_valid_width(characters))
        return NULL;
    uintptr_t address = characters.offset ? string + characters.offset
                                          : memory_word(memory, string + layout->string_pointer);
    size_t count = MIN(characters.count, limit);
    const uint8_t *data = memory_view(memory, address, count * characters.width);
    if (!data)
        return NULL;
    for (size_t i = 0; i < count; i++)
        out = put_utf8(out, character_at(data, characters.width, i));
    for (int dots = 0; count < characters.count && dots < 3; dots++)
        *out++ = '.';
    *out++ = '\0';
    return out;
}

uint64_t python_hash_text(const struct python_layout *layout, const uint8_t *string, size_t limit,
                          uint64_t hash) {
    struct characters characters = characters_of(layout, string);
    if (characters.offset == 0 || !has_valid_width(characters) || hash == 0)
        return 0;
    return hash_bytes(hash_mix(hash, characters.count), string + characters.offset,
                      MIN(characters.count, limit) * characters.width);
}
