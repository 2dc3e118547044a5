#include "lib/frames/interpreted.h"

#include <stdio.h>

/* NULL unless all of it is in the table. */
static const struct interpreter_record *record_at(const struct objects *objects, uint64_t word) {
    const struct interpreter_table *table = objects->interpreter;
    if (!table || word < FIRST_RECORD || word >= INTERPRETER_TABLE_WORDS)
        return NULL;
    const struct interpreter_record *record = (const void *)&table->words[word];
    return record->size <= (INTERPRETER_TABLE_WORDS - word - 1) * sizeof word ? record : NULL;
}

static uint32_t add_mapping(const struct objects *objects, struct profile *profile) {
    const struct interpreter_table *table = objects->interpreter;
    const struct symbol_module *module =
        table ? objects_find_module(objects, table->code_frame) : NULL;
    char path[sizeof table->language + 3];
    snprintf(path, sizeof path, "[%.*s]", (int)sizeof table->language,
             table ? table->language : "python");
    struct mapping mapping = {.path = profile_string(profile, path),
                              .build_id = profile_string(profile, module ? module->path : ""),
                              .has_functions = true,
                              .has_filenames = true,
                              .has_line_numbers = true};
    return profile_mapping(profile, &mapping);
}

/* It gets no system name, or pprof would take "<module>" for a C++ template, and drop it. */
static struct function function_of(const struct objects *objects, uint32_t number,
                                   struct profile *profile) {
    const struct interpreter_record *record = record_at(objects, number);
    if (!record || record->size < sizeof(struct interpreted_function))
        return (struct function){
            profile_string(profile, number == FUNCTION_CUT ? FRAME_CUT : FRAME_UNNAMED)};

    const struct interpreted_function *function = (const void *)record->content;
    const char *name = function->texts, *end = (const char *)function + record->size;
    size_t name_size = strnlen(name, end - name);
    const char *file = MIN(name + name_size + 1, end);
    return (struct function){.name = profile_string_sized(profile, name, name_size),
                             .filename =
                                 profile_string_sized(profile, file, strnlen(file, end - file)),
                             .start_line = function->first_line};
}

uint32_t interpreted_locate(const struct objects *objects, uint64_t frame,
                            struct profile *profile) {
    struct function function = function_of(objects, frame_function(frame), profile);
    struct line line = {profile_function(profile, &function),
                        function.filename ? frame_line(frame) : 0};
    return profile_location(profile, add_mapping(objects, profile), 0, &line, 1);
}

size_t interpreted_unfold(const struct objects *objects, const uint64_t *frames, size_t count,
                          uint64_t *out) {
    size_t total = 0;
    while (count > 0 && count <= MIXED_FRAMES_MAX + 1 - total) {
        memcpy(out + total, frames, count * sizeof *frames);
        total += count;
        if (frame_type(out[total - 1]) != FRAME_TYPE_FOLDED)
            return total;
        const struct interpreter_record *record = record_at(objects, frame_address(out[--total]));
        if (!record || record->size < 2 * sizeof *frames)
            break;
        frames = record->content;
        count = record->size / sizeof *frames;
    }
    out[total] = MARKER_FRAME(MARKER_CUT);
    return total + 1;
}

void interpreted_describe(const struct objects *objects, struct profile *profile) {
    const struct interpreter_table *table = objects->interpreter;
    if (table && table->remark[0])
        profile_comment(profile, "%.*s", (int)sizeof table->remark, table->remark);
}
