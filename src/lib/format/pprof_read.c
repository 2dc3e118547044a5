/* Reads pprof from any producer. Its tables may come in any order and refer to each other by
 * arbitrary ids, so the message is decoded in passes, each taking what the one before allows. */
#include <inttypes.h>
#include <pb_decode.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/text.h"
#include "lib/format/reader.h"
#include "pprof.pb.h"

#define TYPE_LIMIT 256
#define LIST_LIMIT 4096 /* labels of a sample, lines of a location */

/* From the file's ids to positions in the profile. */
struct id_table {
    const char *name;
    struct id_entry {
        uint64_t id;
        uint32_t position;
    } * entries;
    size_t count, capacity;
    struct hash_index index; /* of the entries whose id is not their number, from 1 */
};

struct decoder {
    struct reader *reader;
    int status; /* why a callback failed */

    struct string_entry {
        uint32_t position, size;
    } * strings;
    size_t string_count, string_capacity;
    struct id_table mappings, functions, locations;

    /* The parts of the location or sample in hand. */
    struct line *lines;
    struct label *labels;
    int64_t values[TYPE_LIMIT];
    size_t line_count, line_capacity, label_count, label_capacity, value_count;
    int64_t *moment_numbers;
    size_t moment_number_count, moment_number_capacity;
    bool has_all_frames;
};

static void decoder_done(struct decoder *decoder) {
    struct id_table *tables[] = {&decoder->mappings, &decoder->functions, &decoder->locations};
    for (size_t i = 0; i < ELEMENTSOF(tables); i++) {
        free(tables[i]->entries);
        hash_index_done(&tables[i]->index);
    }
    free(decoder->strings);
    free(decoder->lines);
    free(decoder->labels);
    free(decoder->moment_numbers);
}

/* Records the first failure; true while there has been none, as nanopb wants it. */
static bool check(struct decoder *decoder, int r) {
    if (decoder->status == 0)
        decoder->status = r;
    return decoder->status == 0;
}

#define FAIL(decoder, ...)                                                                         \
    ((decoder)->status == 0 && check(decoder, reader_fail((decoder)->reader, __VA_ARGS__)))

static bool spend(struct decoder *decoder, size_t bytes) {
    return decoder->status == 0 && check(decoder, reader_spend(decoder->reader, bytes));
}

static uint32_t find_id(const struct id_table *table, uint64_t id) {
    if (id - 1 < table->count && table->entries[id - 1].id == id)
        return table->entries[id - 1].position;
    size_t cursor = 0;
    for (uint32_t i; (i = hash_index_next(&table->index, hash_mix(0, id), &cursor)) != HASH_NONE;)
        if (table->entries[i].id == id)
            return table->entries[i].position;
    return PROFILE_NONE;
}

static bool add_id(struct decoder *decoder, struct id_table *table, uint64_t id,
                   uint32_t position) {
    if (!spend(decoder, ENTRY_COST / 2))
        return false;
    if (id == 0)
        return FAIL(decoder, "a %s has no id", table->name);
    if (find_id(table, id) != PROFILE_NONE)
        return FAIL(decoder, "two %ss have the id %" PRIu64, table->name, id);
    if (!check(decoder, ARRAY_RESERVE(table->entries, table->capacity, table->count + 1)))
        return false;
    table->entries[table->count++] = (struct id_entry){id, position};
    return id == table->count ||
           check(decoder, hash_index_add(&table->index, hash_mix(0, id), table->count - 1));
}

static uint32_t resolve_id(struct decoder *decoder, const struct id_table *table, uint64_t id) {
    uint32_t position = find_id(table, id);
    if (position == PROFILE_NONE)
        (void)FAIL(decoder, "it refers to %s %" PRIu64 ", which it does not hold", table->name, id);
    return position;
}

/* Each use counts: whoever takes the profile may copy or scan the text once for each. */
static uint32_t resolve_string(struct decoder *decoder, int64_t index) {
    if ((uint64_t)index >= decoder->string_count) {
        (void)FAIL(decoder, "it refers to string %" PRId64 ", but holds %zu (is it cut short?)",
                   index, decoder->string_count);
        return 0;
    }
    return spend(decoder, decoder->strings[index].size) ? decoder->strings[index].position : 0;
}

/* Decodes one entry of a table, noting its place for messages. */
static bool take_entry(struct decoder *decoder, pb_istream_t *stream, const pb_field_t *field,
                       void *message) {
    struct span *input = &decoder->reader->input;
    /* For a field of the wrong wire type, nanopb passes a copy that is not in the input. */
    if ((uintptr_t)stream->state - (uintptr_t)decoder->reader->origin >
        (size_t)(input->end - decoder->reader->origin))
        return FAIL(decoder, "field %d is a number where a message belongs", field->tag);
    input->start = stream->state;
    return pb_decode(stream, field->submsg_desc, message);
}

/* Defines a callback for a repeated field, with `decoder` and `profile` at hand. */
#define DECODER(name)                                                                              \
    static bool name##_of(struct decoder *decoder, struct profile *profile, pb_istream_t *stream,  \
                          const pb_field_t *field);                                                \
    static bool name(pb_istream_t *stream, const pb_field_t *field, void **argument) {             \
        struct decoder *decoder = *argument;                                                       \
        return name##_of(decoder, decoder->reader->profile, stream, field) &&                      \
               decoder->status == 0;                                                               \
    }                                                                                              \
    static bool name##_of(struct decoder *decoder,                                                 \
                          __attribute__((unused)) struct profile *profile, pb_istream_t *stream,   \
                          __attribute__((unused)) const pb_field_t *field)

#define CALLBACK(function) ((pb_callback_t){.funcs.decode = (function), .arg = decoder})

DECODER(take_string) {
    size_t size = stream->bytes_left;
    if (decoder->string_count == 0 && size > 0)
        return FAIL(decoder, "its first string is not the empty one");
    struct string_entry entry = {profile_string_sized(profile, stream->state, size), size};
    if (!spend(decoder, ENTRY_COST / 2) ||
        !check(decoder, ARRAY_RESERVE(decoder->strings, decoder->string_capacity,
                                      decoder->string_count + 1)))
        return false;
    decoder->strings[decoder->string_count++] = entry;
    return pb_read(stream, NULL, size);
}

DECODER(take_type) {
    pprof_ValueType message = {0};
    if (!take_entry(decoder, stream, field, &message))
        return false;
    if (profile->type_count == TYPE_LIMIT)
        return FAIL(decoder, "it has more than the limit of %d sample types", TYPE_LIMIT);
    uint32_t type = resolve_string(decoder, message.type);
    uint32_t unit = resolve_string(decoder, message.unit);
    profile_add_type(profile, profile_text(profile, type), profile_text(profile, unit));
    return spend(decoder, 0);
}

/* An empty packed list still comes to the callbacks of numbers, once. */
DECODER(take_comment) {
    uint64_t index;
    if (stream->bytes_left == 0)
        return true;
    if (!pb_decode_varint(stream, &index))
        return false;
    profile_comment(profile, "%s", profile_text(profile, resolve_string(decoder, (int64_t)index)));
    return true;
}

static uint32_t unescape_path(struct decoder *decoder, uint32_t path) {
    struct profile *profile = decoder->reader->profile;
    const char *text = profile_text(profile, path);
    if (strnlen(text, PATH_MAX) == PATH_MAX || !strchr(text, '\\'))
        return path;
    _cleanup_(buffer_done) struct buffer raw = {0};
    text_append_unescaped_path(&raw, text);
    return check(decoder, buffer_status(&raw)) ? profile_string(profile, raw.data) : path;
}

DECODER(take_mapping) {
    pprof_Mapping message = {0};
    if (!take_entry(decoder, stream, field, &message))
        return false;
    struct mapping mapping = {
        .start = message.start,
        .limit = message.limit,
        .offset = message.offset,
        .path = unescape_path(decoder, resolve_string(decoder, message.path)),
        .build_id = resolve_string(decoder, message.build_id),
        .has_functions = message.has_functions,
        .has_filenames = message.has_filenames,
        .has_line_numbers = message.has_line_numbers,
        .has_inline_frames = message.has_inline_frames,
    };
    return add_id(decoder, &decoder->mappings, message.id, profile_mapping(profile, &mapping));
}

DECODER(take_function) {
    pprof_Function message = {0};
    if (!take_entry(decoder, stream, field, &message))
        return false;
    struct function function = {
        .name = resolve_string(decoder, message.name),
        .system_name = resolve_string(decoder, message.system_name),
        .filename = resolve_string(decoder, message.filename),
        .start_line = message.start_line,
    };
    return add_id(decoder, &decoder->functions, message.id, profile_function(profile, &function));
}

DECODER(take_line) {
    pprof_Line message = {0};
    if (!pb_decode(stream, pprof_Line_fields, &message))
        return false;
    if (decoder->line_count == LIST_LIMIT)
        return FAIL(decoder, "a location has more than the limit of %d lines", LIST_LIMIT);
    if (!check(decoder,
               ARRAY_RESERVE(decoder->lines, decoder->line_capacity, decoder->line_count + 1)))
        return false;
    uint32_t function = message.function_id == 0
                            ? profile_function(profile, &(struct function){0})
                            : resolve_id(decoder, &decoder->functions, message.function_id);
    decoder->lines[decoder->line_count++] = (struct line){function, message.line, message.column};
    return spend(decoder, sizeof(struct line));
}

DECODER(take_location) {
    pprof_Location message = {.lines = CALLBACK(take_line)};
    decoder->line_count = 0;
    if (!take_entry(decoder, stream, field, &message))
        return false;
    uint32_t mapping = PROFILE_NONE;
    if (message.mapping_id != 0)
        mapping = resolve_id(decoder, &decoder->mappings, message.mapping_id);
    /* Without a name of its own, it is shown by its mapping's. */
    if (mapping != PROFILE_NONE && decoder->line_count == 0)
        spend(decoder, strlen(profile_text(profile, profile->mappings[mapping].path)));
    uint32_t location =
        profile_location(profile, mapping, message.address, decoder->lines, decoder->line_count);
    if (location != PROFILE_NONE)
        profile->locations[location].is_folded |= message.is_folded;
    return add_id(decoder, &decoder->locations, message.id, location);
}

static bool push_frames(struct decoder *decoder, pb_istream_t *stream) {
    for (uint64_t id; stream->bytes_left > 0;) {
        if (!pb_decode_varint(stream, &id))
            return false;
        uint32_t location = resolve_id(decoder, &decoder->locations, id);
        if (location == PROFILE_NONE || !check(decoder, reader_push(decoder->reader, location)))
            return false;
    }
    return true;
}

DECODER(take_frames) {
    return decoder->has_all_frames ? pb_read(stream, NULL, stream->bytes_left)
                                   : push_frames(decoder, stream);
}

/* These take the place of the others. */
DECODER(take_all_frames) {
    if (!decoder->has_all_frames)
        decoder->reader->frame_count = decoder->reader->depth = 0;
    decoder->has_all_frames = true;
    return push_frames(decoder, stream);
}

DECODER(take_values) {
    for (uint64_t value; stream->bytes_left > 0; decoder->value_count++) {
        if (!pb_decode_varint(stream, &value))
            return false;
        if (decoder->value_count < TYPE_LIMIT)
            decoder->values[decoder->value_count] = (int64_t)value;
    }
    return true;
}

DECODER(take_label) {
    pprof_Label message = {0};
    if (!pb_decode(stream, pprof_Label_fields, &message))
        return false;
    if (decoder->label_count == LIST_LIMIT)
        return FAIL(decoder, "a sample has more than the limit of %d labels", LIST_LIMIT);
    if (!check(decoder,
               ARRAY_RESERVE(decoder->labels, decoder->label_capacity, decoder->label_count + 1)))
        return false;
    decoder->labels[decoder->label_count++] = (struct label){
        .key = resolve_string(decoder, message.key),
        .text = resolve_string(decoder, message.text),
        .unit = resolve_string(decoder, message.unit),
        .number = message.number,
    };
    return true;
}

/* They go to the sample once it is in the profile. */
DECODER(take_moments) {
    for (int64_t number; stream->bytes_left > 0;) {
        if (!pb_decode_svarint(stream, &number) || !spend(decoder, ENTRY_COST / 2) ||
            !check(decoder, ARRAY_RESERVE(decoder->moment_numbers, decoder->moment_number_capacity,
                                          decoder->moment_number_count + 1)))
            return false;
        decoder->moment_numbers[decoder->moment_number_count++] = number;
    }
    return true;
}

static bool add_moments(struct decoder *decoder, uint32_t sample) {
    struct profile *profile = decoder->reader->profile;
    if (decoder->moment_number_count % 2 != 0)
        return FAIL(decoder, "a sample's last time has no weight");
    int64_t us = profile->time_ns / NS_PER_US, ns;
    for (size_t i = 0; i < decoder->moment_number_count; i += 2) {
        int64_t weight = decoder->moment_numbers[i + 1];
        us = add_saturated(us, decoder->moment_numbers[i]);
        if (__builtin_mul_overflow(us, NS_PER_US, &ns) || weight < 0)
            return FAIL(decoder, "a sample has a time out of range, or one with a negative weight");
        profile_add_moment(profile, sample, ns, weight);
    }
    return spend(decoder, 0);
}

DECODER(take_sample) {
    pprof_Sample message = {CALLBACK(take_frames), CALLBACK(take_values), CALLBACK(take_label),
                            CALLBACK(take_moments), CALLBACK(take_all_frames)};
    decoder->has_all_frames = false;
    decoder->value_count = decoder->label_count = decoder->moment_number_count = 0;
    if (!take_entry(decoder, stream, field, &message))
        return false;
    if (decoder->value_count != profile->type_count)
        return FAIL(decoder, "a sample has %zu values for %zu sample types", decoder->value_count,
                    profile->type_count);
    return check(decoder, reader_add_sample(decoder->reader, decoder->labels, decoder->label_count,
                                            decoder->values)) &&
           add_moments(decoder, decoder->reader->last_sample);
}

/* Decodes the fields for which the message has a callback, and those that are not repeated. */
static bool run_pass(struct decoder *decoder, pprof_Profile *message) {
    struct reader *reader = decoder->reader;
    pb_istream_t stream = pb_istream_from_buffer((const pb_byte_t *)reader->origin,
                                                 reader->input.end - reader->origin);
    reader->input.start = reader->origin;
    bool ok = pb_decode(&stream, pprof_Profile_fields, message);
    reader->input.start = stream.state;
    return ok || FAIL(decoder, "it is cut short or damaged, or no profile at all (%s)",
                      PB_GET_ERROR(&stream));
}

int pprof_read(struct reader *reader) {
    _cleanup_(decoder_done) struct decoder state = {
        .reader = reader,
        .mappings.name = "mapping",
        .functions.name = "function",
        .locations.name = "location",
    };
    struct decoder *decoder = &state;
    struct profile *profile = reader->profile;
    reader->format = "pprof";
    pprof_Profile passes[] = {
        {.strings = CALLBACK(take_string)},
        {.types = CALLBACK(take_type),
         .mappings = CALLBACK(take_mapping),
         .functions = CALLBACK(take_function),
         .comments = CALLBACK(take_comment)},
        {.locations = CALLBACK(take_location)},
        {.samples = CALLBACK(take_sample)},
    };
    for (size_t i = 0; i < ELEMENTSOF(passes); i++) {
        if (!run_pass(decoder, &passes[i]))
            return decoder->status;
        profile->time_ns = passes[i].time_ns;
    }
    if (profile->type_count == 0)
        return reader_fail(reader, "it has no sample types");

    const pprof_Profile *message = &passes[0];
    profile->period_type.type = resolve_string(decoder, message->period_type.type);
    profile->period_type.unit = resolve_string(decoder, message->period_type.unit);
    profile->period = message->period;
    profile->duration_ns = message->duration_ns;
    profile->default_type = resolve_string(decoder, message->default_type);
    profile->drop_frames = resolve_string(decoder, message->drop_frames);
    profile->keep_frames = resolve_string(decoder, message->keep_frames);
    profile->doc_url = resolve_string(decoder, message->doc_url);
    return decoder->status;
}
