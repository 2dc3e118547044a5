/* Writes gzipped pprof. An entry's id is its position plus 1, which turns PROFILE_NONE into 0. */
#include <pb_encode.h>

#include "base/clock.h"
#include "base/text.h"
#include "lib/format/gzip.h"
#include "lib/format/writer.h"
#include "lib/profile/view.h"
#include "pprof.pb.h"

#define VARINT_SIZE 10

struct encoder {
    const struct profile *profile;
    struct buffer bytes;  /* the whole message */
    struct buffer entry;  /* one entry of a table, encoded apart so that nanopb need not size it */
    struct buffer packed; /* one list of numbers */
    size_t position;      /* of the sample or location in hand */
    bool needs_lost;      /* a sample has no frames, which Parca refuses */
    struct location_kinds kinds;
};

static void encoder_done(struct encoder *encoder) {
    buffer_done(&encoder->bytes);
    buffer_done(&encoder->entry);
    buffer_done(&encoder->packed);
    location_kinds_done(&encoder->kinds);
}

static uint32_t id_of(uint32_t position) {
    return position + 1;
}

static bool append_bytes(pb_ostream_t *stream, const pb_byte_t *bytes, size_t size) {
    buffer_append(stream->state, bytes, size);
    return buffer_status(stream->state) == 0;
}

/* Empties the buffer, and returns a stream into it. */
static pb_ostream_t stream_into(struct buffer *buffer) {
    buffer_truncate(buffer, 0);
    return (pb_ostream_t){.callback = append_bytes, .state = buffer, .max_size = SIZE_MAX};
}

static bool put_bytes(pb_ostream_t *stream, const pb_field_t *field, const struct buffer *bytes) {
    return buffer_status(bytes) == 0 && pb_encode_tag(stream, PB_WT_STRING, field->tag) &&
           pb_encode_string(stream, (const pb_byte_t *)buffer_text(bytes), bytes->size);
}

static bool put_entry(struct encoder *encoder, pb_ostream_t *stream, const pb_field_t *field,
                      const void *message) {
    pb_ostream_t entry = stream_into(&encoder->entry);
    return pb_encode(&entry, field->submsg_desc, message) &&
           put_bytes(stream, field, &encoder->entry);
}

static bool put_nested(pb_ostream_t *stream, const pb_field_t *field, const void *message) {
    return pb_encode_tag_for_field(stream, field) &&
           pb_encode_submessage(stream, field->submsg_desc, message);
}

/* A stream with room for count numbers; put_packed() then writes them as one field. */
static pb_ostream_t start_packed(struct encoder *encoder, size_t count) {
    buffer_truncate(&encoder->packed, 0);
    char *room = buffer_reserve(&encoder->packed, count * VARINT_SIZE);
    return pb_ostream_from_buffer((pb_byte_t *)room, room ? count * VARINT_SIZE : 0);
}

static bool put_packed(struct encoder *encoder, pb_ostream_t *stream, const pb_field_t *field,
                       const pb_ostream_t *numbers) {
    if (numbers->bytes_written == 0)
        return buffer_status(&encoder->packed) == 0;
    buffer_commit(&encoder->packed, numbers->bytes_written);
    return put_bytes(stream, field, &encoder->packed);
}

/* Defines a callback for a repeated field, with `encoder` and `profile` at hand. */
#define ENCODER(name)                                                                              \
    static bool name##_of(struct encoder *encoder, const struct profile *profile,                  \
                          pb_ostream_t *stream, const pb_field_t *field);                          \
    static bool name(pb_ostream_t *stream, const pb_field_t *field, void *const *argument) {       \
        struct encoder *encoder = *argument;                                                       \
        return name##_of(encoder, encoder->profile, stream, field);                                \
    }                                                                                              \
    static bool name##_of(struct encoder *encoder, const struct profile *profile,                  \
                          pb_ostream_t *stream, const pb_field_t *field)

#define CALLBACK(function) ((pb_callback_t){.funcs.encode = (function), .arg = encoder})

ENCODER(put_types) {
    bool ok = true;
    for (size_t i = 0; ok && i < profile->type_count; i++) {
        pprof_ValueType type = {profile->types[i].type, profile->types[i].unit};
        ok = put_entry(encoder, stream, field, &type);
    }
    return ok;
}

/* Other readers get the mixed view, and ours get all frames, from which any view can be made. */
ENCODER(put_frames) {
    size_t count = profile->samples[encoder->position].frame_count;
    const uint32_t *frames = sample_frames(profile, encoder->position);
    pb_ostream_t numbers = start_packed(encoder, count + 1);
    bool has_python = sample_has_python(&encoder->kinds, profile, encoder->position);
    for (size_t i = 0; i < count; i++)
        if (!has_python || view_shows(VIEW_MIXED, &encoder->kinds, frames[i]))
            pb_encode_varint(&numbers, id_of(frames[i]));
    if (count == 0) {
        pb_encode_varint(&numbers, id_of(profile->location_count));
        encoder->needs_lost = true;
    }
    return put_packed(encoder, stream, field, &numbers);
}

ENCODER(put_all_frames) {
    if (!sample_has_python(&encoder->kinds, profile, encoder->position))
        return true;
    size_t count = profile->samples[encoder->position].frame_count;
    const uint32_t *frames = sample_frames(profile, encoder->position);
    pb_ostream_t numbers = start_packed(encoder, count);
    bool has_plumbing = false;
    for (size_t i = 0; i < count; i++) {
        pb_encode_varint(&numbers, id_of(frames[i]));
        has_plumbing |= !view_shows(VIEW_MIXED, &encoder->kinds, frames[i]);
    }
    return !has_plumbing || put_packed(encoder, stream, field, &numbers);
}

ENCODER(put_values) {
    pb_ostream_t numbers = start_packed(encoder, profile->type_count);
    for (size_t i = 0; i < profile->type_count; i++)
        pb_encode_varint(&numbers, sample_values(profile, encoder->position)[i]);
    return put_packed(encoder, stream, field, &numbers);
}

ENCODER(put_labels) {
    bool ok = true;
    for (size_t i = 0; ok && i < profile->samples[encoder->position].label_count; i++) {
        const struct label *label = &sample_labels(profile, encoder->position)[i];
        ok = put_nested(stream, field,
                        &(pprof_Label){label->key, label->text, label->number, label->unit});
    }
    return ok;
}

ENCODER(put_moments) {
    size_t count = 0;
    FOREACH_MOMENT(moment, profile, encoder->position) {
        count++;
    }
    pb_ostream_t numbers = start_packed(encoder, 2 * count);
    int64_t previous_us = profile->time_ns / NS_PER_US;
    FOREACH_MOMENT(moment, profile, encoder->position) {
        pb_encode_svarint(&numbers, moment->time_ns / NS_PER_US - previous_us);
        pb_encode_svarint(&numbers, moment->weight);
        previous_us = moment->time_ns / NS_PER_US;
    }
    return put_packed(encoder, stream, field, &numbers);
}

ENCODER(put_samples) {
    pprof_Sample sample = {CALLBACK(put_frames), CALLBACK(put_values), CALLBACK(put_labels),
                           CALLBACK(put_moments), CALLBACK(put_all_frames)};
    bool ok = true;
    for (encoder->position = 0; ok && encoder->position < profile->sample_count;
         encoder->position++)
        ok = put_entry(encoder, stream, field, &sample);
    return ok;
}

ENCODER(put_mappings) {
    bool ok = true;
    for (size_t i = 0; ok && i < profile->mapping_count; i++) {
        const struct mapping *mapping = &profile->mappings[i];
        pprof_Mapping message = {
            .id = id_of(i),
            .start = mapping->start,
            .limit = mapping->limit,
            .offset = mapping->offset,
            .path = mapping->path,
            .build_id = mapping->build_id,
            .has_functions = mapping->has_functions,
            .has_filenames = mapping->has_filenames,
            .has_line_numbers = mapping->has_line_numbers,
            .has_inline_frames = mapping->has_inline_frames,
        };
        ok = put_entry(encoder, stream, field, &message);
    }
    return ok;
}

/* FRAME_LOST, where it is needed, follows the last location, function and string. */
ENCODER(put_lines) {
    if (encoder->position == profile->location_count)
        return put_nested(stream, field, &(pprof_Line){id_of(profile->function_count)});
    bool ok = true;
    for (size_t i = 0; ok && i < profile->locations[encoder->position].line_count; i++) {
        const struct line *line = &location_lines(profile, encoder->position)[i];
        ok = put_nested(stream, field,
                        &(pprof_Line){id_of(line->function), line->line, line->column});
    }
    return ok;
}

ENCODER(put_locations) {
    bool ok = true;
    for (size_t i = 0; ok && i < profile->location_count + encoder->needs_lost; i++) {
        pprof_Location message = {.id = id_of(i), .lines = CALLBACK(put_lines)};
        if (i < profile->location_count) {
            message.mapping_id = id_of(profile->locations[i].mapping);
            message.address = profile->locations[i].address;
            message.is_folded = profile->locations[i].is_folded;
        }
        encoder->position = i;
        ok = put_entry(encoder, stream, field, &message);
    }
    return ok;
}

ENCODER(put_functions) {
    bool ok = true;
    for (size_t i = 0; ok && i < profile->function_count + encoder->needs_lost; i++) {
        struct function function = i < profile->function_count
                                       ? profile->functions[i]
                                       : (struct function){.name = profile->string_count};
        pprof_Function message = {id_of(i), function.name, function.system_name, function.filename,
                                  function.start_line};
        ok = put_entry(encoder, stream, field, &message);
    }
    return ok;
}

/* Strict readers refuse a whole profile for one string that is not UTF-8, as a thread's name is
 * when the kernel cuts it. The paths of mappings are escaped instead, so that we can still find the
 * files. */
ENCODER(put_strings) {
    _cleanup_(freep) bool *is_path = calloc(profile->string_count + 1, sizeof *is_path);
    if (!is_path)
        return false;
    for (size_t i = 0; i < profile->mapping_count; i++)
        is_path[profile->mappings[i].path] =
            strchr(profile_text(profile, profile->mappings[i].path), '/') != NULL;
    bool ok = true;
    for (size_t i = 0; ok && i < profile->string_count + encoder->needs_lost; i++) {
        buffer_truncate(&encoder->entry, 0);
        (is_path[i] ? text_append_escaped_path : text_append_utf8)(
            &encoder->entry, i < profile->string_count ? profile_text(profile, i) : FRAME_LOST);
        ok = put_bytes(stream, field, &encoder->entry);
    }
    return ok;
}

ENCODER(put_comments) {
    pb_ostream_t numbers = start_packed(encoder, profile->comment_count);
    for (size_t i = 0; i < profile->comment_count; i++)
        pb_encode_varint(&numbers, profile->comments[i]);
    return put_packed(encoder, stream, field, &numbers);
}

int pprof_write(const struct profile *profile, struct error *error, struct buffer *out) {
    _cleanup_(encoder_done) struct encoder state = {.profile = profile};
    struct encoder *encoder = &state;
    pprof_Profile message = {
        .types = CALLBACK(put_types),
        .samples = CALLBACK(put_samples),
        .mappings = CALLBACK(put_mappings),
        .locations = CALLBACK(put_locations),
        .functions = CALLBACK(put_functions),
        .strings = CALLBACK(put_strings),
        .drop_frames = profile->drop_frames,
        .keep_frames = profile->keep_frames,
        .time_ns = profile->time_ns,
        .duration_ns = profile->duration_ns,
        .has_period_type = profile->period_type.type != 0 || profile->period_type.unit != 0,
        .period_type = {profile->period_type.type, profile->period_type.unit},
        .period = profile->period,
        .comments = CALLBACK(put_comments),
        .default_type = profile->default_type,
        .doc_url = profile->doc_url,
    };
    pb_ostream_t stream = stream_into(&state.bytes);
    if (location_kinds_init(&state.kinds, profile) < 0 ||
        !pb_encode(&stream, pprof_Profile_fields, &message))
        return -ENOMEM;
    int r = output_status(&state.bytes, error);
    return r < 0 ? r : gzip_deflate(state.bytes.data, state.bytes.size, out);
}
