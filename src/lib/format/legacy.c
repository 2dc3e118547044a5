/* The CPU profiles of gperftools: words, then the process's maps. */
#include <inttypes.h>

#include "base/clock.h"
#include "lib/format/address_space.h"
#include "lib/format/maps.h"
#include "lib/format/writer.h"

#define HEADER_WORDS 5
#define DEFAULT_PERIOD_US 10000

static void put_word(struct buffer *out, uintptr_t word) {
    buffer_append(out, &word, sizeof word);
}

int legacy_write(const struct profile *profile, struct error *error, struct buffer *out) {
    size_t type = 0;
    while (type < profile->type_count && !type_has_unit(profile, type, "nanoseconds"))
        type++;
    if (type == profile->type_count)
        return error_set(error, -EINVAL,
                         "The legacy format holds only time, and this profile measures none. Use "
                         "pprof, or jemalloc for a heap profile.");
    _cleanup_(profile_freep) struct profile *placed = NULL;
    int r = address_space_place(profile, false, error, &placed);
    if (r < 0)
        return r;

    int64_t period_us = MIN(sample_period_ns(profile, type) / NS_PER_US, INT32_MAX);
    if (period_us == 0)
        period_us = profile->period > 1 ? 1 : DEFAULT_PERIOD_US;
    uintptr_t header[HEADER_WORDS] = {0, 3, 0, period_us, 0};
    buffer_append(out, header, sizeof header);

    struct sample_counter counter = {.period = period_us * NS_PER_US};
    for (size_t i = 0; r == 0 && i < placed->sample_count; i++) {
        int64_t count = count_samples(&counter, sample_values(placed, i)[type]);
        if (count <= 0)
            continue;
        put_word(out, count);
        put_word(out, placed->samples[i].frame_count);
        for (size_t j = 0; j < placed->samples[i].frame_count; j++)
            put_word(out, placed->locations[sample_frames(placed, i)[j]].address + (j > 0));
        r = output_status(out, error);
    }
    uintptr_t trailer[] = {0, 1, 0};
    buffer_append(out, trailer, sizeof trailer);
    /* jeprof starts to read lines among the words, and would miss the first mapping. */
    buffer_putc(out, '\n');
    return r < 0 ? r : maps_write(placed, error, out);
}

/* The words are those of the machine that wrote the file. */
struct word_layout {
    size_t size;
    bool big_endian;
};

static bool take_word(struct span *input, const struct word_layout *layout, uint64_t *word) {
    if (span_size(*input) < layout->size)
        return false;
    *word = 0;
    for (size_t i = 0; i < layout->size; i++)
        *word = *word << 8 | (uint8_t)input->start[layout->big_endian ? i : layout->size - 1 - i];
    input->start += layout->size;
    return true;
}

/* The layout in which the input starts with the words 0 and 3, or NULL. */
static const struct word_layout *find_layout(struct span input) {
    static const struct word_layout layouts[] = {{8, false}, {8, true}, {4, false}, {4, true}};
    for (size_t i = 0; i < ELEMENTSOF(layouts); i++) {
        struct span rest = input;
        uint64_t first, second;
        if (take_word(&rest, &layouts[i], &first) && take_word(&rest, &layouts[i], &second) &&
            first == 0 && second == 3)
            return &layouts[i];
    }
    return NULL;
}

bool is_legacy(struct span input) {
    return find_layout(input);
}

/* 1 after a sample, 0 after the trailer. */
static int read_record(struct reader *reader, const struct word_layout *layout) {
    uint64_t count, depth, address;
    if (!take_word(&reader->input, layout, &count) || !take_word(&reader->input, layout, &depth) ||
        depth > span_size(reader->input) / layout->size)
        return reader_fail(reader, "it is cut short before the end of its samples (did the program "
                                   "stop its profiler?)");
    for (size_t i = 0; i < depth && take_word(&reader->input, layout, &address); i++) {
        if (count == 0 && depth == 1 && address == 0)
            return 0;
        /* Every frame but the leaf is a return address, which is moved back into its call. */
        if (i > 0 && address > 0)
            address--;
        int r =
            reader_push(reader, profile_location(reader->profile, PROFILE_NONE, address, NULL, 0));
        if (r < 0)
            return r;
    }
    int64_t values[2] = {(int64_t)count};
    if (__builtin_mul_overflow(count, reader->profile->period, &values[1]))
        return reader_fail(reader, "a count of %" PRIu64 " samples is too large", count);
    int r = reader_add_sample(reader, NULL, 0, values);
    return r < 0 ? r : 1;
}

int legacy_read(struct reader *reader) {
    reader->format = "gperftools CPU";
    const struct word_layout *layout = find_layout(reader->input);
    uint64_t header[HEADER_WORDS];
    for (size_t i = 0; i < HEADER_WORDS; i++)
        if (!layout || !take_word(&reader->input, layout, &header[i]))
            return reader_fail(reader, "it is cut short in its header");
    uint64_t version = header[2], period_us = header[3];
    if (version != 0)
        return reader_fail(reader, "its version is %" PRIu64 ", and only 0 is known", version);
    if (period_us == 0 || period_us > UINT32_MAX)
        return reader_fail(reader, "%" PRIu64 " microseconds is no sampling period", period_us);

    profile_add_type(reader->profile, "samples", "count");
    profile_add_type(reader->profile, "cpu", "nanoseconds");
    profile_set_period(reader->profile, "cpu", "nanoseconds", (int64_t)period_us * NS_PER_US);
    int r;
    do
        r = read_record(reader, layout);
    while (r > 0);
    return r < 0 ? r : maps_read(reader);
}
