#include "core/collect/builder.h"

#include <sys/auxv.h>

#include "abi/host.h"
#include "base/array.h"
#include "base/file.h"

#define MAPS_SIZE_MAX (64 * MIB)
#define SAMPLE_LABELS_MAX (2 + (LABELS_SIZE + 64) / 4)

struct place {
    uint64_t frame;
    uint32_t location;
    bool holds_code;
};

static int read_ranges(struct places *places) {
    int r = file_read("/proc/thread-self/maps", MAPS_SIZE_MAX, &places->maps);
    if (r < 0)
        return r == -ENOMEM ? r : 0;
    size_t capacity = 0;
    for (char *rest = places->maps.data, *line; (line = strsep(&rest, "\n"));) {
        struct proc_range range;
        if (endswith(line, " (deleted)"))
            *strrchr(line, ' ') = '\0';
        if (!proc_parse_range(line, &range) || !range.executable)
            continue;
        if (ARRAY_RESERVE(places->ranges, capacity, places->range_count + 1) < 0)
            return -ENOMEM;
        places->ranges[places->range_count++] = range;
    }
    return 0;
}

static const struct proc_range *find_range(const struct places *places, uint64_t address) {
    size_t low = 0, high = places->range_count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (address < places->ranges[middle].start)
            high = middle;
        else if (address >= places->ranges[middle].end)
            low = middle + 1;
        else
            return &places->ranges[middle];
    }
    return NULL;
}

/* A mapping with no build id is named by its path, which would give it its successor's names. */
static bool is_replaced(const struct module *record, const struct module *records, size_t count) {
    for (size_t i = 0; !record->build_id[0] && i < count; i++)
        if (records[i].loaded && streq(records[i].path, record->path) &&
            records[i].tag != record->tag)
            return true;
    return false;
}

/* The kernel's path is absolute and free of symlinks, which the loader's need not be. */
static const char *path_of(const struct places *places, const struct module *record, bool loaded) {
    const struct proc_range *range = loaded ? find_range(places, record->start) : NULL;
    if (record->header == getauxval(AT_SYSINFO_EHDR))
        return "[vdso]";
    if (range && range->path[0] == '/' && !startswith(range->path, "/anon_hugepage"))
        return range->path;
    return record->path[0] ? record->path : host->executable;
}

int places_init(struct places *places) {
    *places = (struct places){0};
    int r = read_ranges(places);
    if (r < 0)
        return r;
    host->gate_enter();
    size_t count = host->modules_update(&places->records);
    host->gate_leave();

    places->modules = calloc(count + 1, sizeof *places->modules);
    if (!places->modules)
        return -ENOMEM;
    for (; places->module_count < count; places->module_count++) {
        const struct module *record = &places->records[places->module_count];
        bool loaded = record->loaded;
        bool replaced = !loaded && is_replaced(record, places->records, count);
        places->modules[places->module_count] = (struct symbol_module){
            .path = replaced ? "(replaced library)" : path_of(places, record, loaded),
            .build_id = record->build_id,
            .start = record->start,
            .limit = record->limit,
            .offset = record->offset,
            .bias = record->bias,
            .header = loaded ? record->header : 0,
            .is_executable = record->path[0] == '\0'};
    }
    return 0;
}

void places_done(struct places *places) {
    free(places->modules);
    free(places->ranges);
    free(places->known);
    buffer_done(&places->maps);
    hash_index_done(&places->index);
}

static uint32_t add_mapping(struct profile *profile, const struct symbol_module *module) {
    struct mapping mapping = {module->start, module->limit, module->offset,
                              profile_string(profile, module->path),
                              profile_string(profile, module->build_id)};
    return profile_mapping(profile, &mapping);
}

void places_attach(struct places *places, struct profile *profile) {
    places->profile = profile;
    for (size_t i = 0; i < places->module_count; i++)
        if (places->modules[i].header != 0)
            add_mapping(profile, &places->modules[i]);
}

static struct place locate(struct places *places, uint64_t frame) {
    struct profile *profile = places->profile;
    uint64_t address = frame_address(frame);
    uint16_t tag = frame_tag(frame);
    uint32_t mapping = PROFILE_NONE;
    for (size_t i = 0; i < places->module_count && mapping == PROFILE_NONE; i++) {
        const struct symbol_module *module = &places->modules[i];
        if (address >= module->start && address < module->limit &&
            (tag == 0 || tag == places->records[i].tag))
            mapping = add_mapping(profile, module);
    }

    const struct proc_range *range = find_range(places, address);
    bool holds_code = mapping != PROFILE_NONE || range || places->range_count == 0;
    if (mapping == PROFILE_NONE && range && (tag == 0 || tag == MODULE_TAG_NONE)) {
        bool is_file = range->path[0] == '/' && tag == 0;
        mapping = add_mapping(profile, &(struct symbol_module){is_file ? range->path : "[anon]", "",
                                                               range->start, range->end,
                                                               is_file ? range->offset : 0});
    }
    return (struct place){
        frame, holds_code ? profile_location(profile, mapping, address, NULL, 0) : 0, holds_code};
}

static struct place find_place(struct places *places, uint64_t frame) {
    uint64_t hash = hash_mix(0, frame);
    size_t cursor = 0;
    for (uint32_t i; (i = hash_index_next(&places->index, hash, &cursor)) != HASH_NONE;)
        if (places->known[i].frame == frame)
            return places->known[i];

    struct place place = locate(places, frame);
    if (ARRAY_RESERVE(places->known, places->known_capacity, places->known_count + 1) < 0 ||
        hash_index_add(&places->index, hash, places->known_count) < 0)
        places->failed = true;
    else
        places->known[places->known_count++] = place;
    return place;
}

static size_t make_labels(struct profile *profile, const struct stack *stack,
                          struct label *labels) {
    size_t count = 0;
    if (stack->tid != 0) {
        if (stack->thread_name[0])
            labels[count++] = (struct label){profile_string(profile, "thread"),
                                             profile_string(profile, stack->thread_name)};
        labels[count++] = (struct label){profile_string(profile, "tid"), .number = stack->tid};
    }
    const char *text = stack->labels;
    for (size_t at = 0; at < stack->labels_size && count < SAMPLE_LABELS_MAX;) {
        const char *key = text + at, *value = key + strlen(key) + 1;
        labels[count++] =
            (struct label){profile_string(profile, key), profile_string(profile, value)};
        at = value + strlen(value) + 1 - text;
    }
    return count;
}

bool places_add_sample(struct places *places, const struct stack *stack, const int64_t *values) {
    static const char *const markers[] = {[STACK_CUT] = FRAME_CUT,
                                          [STACK_LOST] = FRAME_LOST,
                                          [STACK_RUNNING] = FRAME_RUNNING,
                                          [STACK_UNAVAILABLE] = FRAME_UNAVAILABLE};
    struct profile *profile = places->profile;
    uint32_t frames[STACK_FRAMES_MAX + 1];
    size_t count = 0;
    enum stack_end end = stack->frame_count > STACK_FRAMES_MAX ? STACK_CUT : stack->end;
    for (size_t i = 0; i < MIN(stack->frame_count, STACK_FRAMES_MAX); i++) {
        uint64_t address = frame_address(stack->frames[i]);
        if (places->drops_own_frames && address >= host->code_start && address < host->code_end)
            continue;
        struct place place = find_place(places, stack->frames[i]);
        if (!place.holds_code) {
            end = STACK_CUT;
            break;
        }
        frames[count++] = place.location;
    }
    if (end == STACK_WHOLE && count == 0)
        end = STACK_CUT;
    if (end != STACK_WHOLE)
        frames[count++] = profile_named_location(profile, markers[end]);

    struct label labels[SAMPLE_LABELS_MAX];
    profile_add_sample(profile, frames, count, labels, make_labels(profile, stack, labels), values);
    return end == STACK_WHOLE;
}

int places_status(const struct places *places) {
    return places->failed ? -ENOMEM : profile_status(places->profile);
}
