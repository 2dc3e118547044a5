#include "lib/frames/objects.h"

#include "base/array.h"
#include "base/maps_line.h"

int objects_read_ranges(struct objects *objects) {
    size_t capacity = 0;
    for (char *rest = objects->maps.data, *text; (text = strsep(&rest, "\n"));) {
        struct maps_line line;
        bool is_deleted = endswith(text, " (deleted)");
        if (is_deleted)
            *strrchr(text, ' ') = '\0';
        if (!maps_line_parse(text, strlen(text), &line) || !line.executable)
            continue;
        if (ARRAY_RESERVE(objects->ranges, capacity, objects->range_count + 1) < 0)
            return -ENOMEM;
        objects->ranges[objects->range_count++] =
            (struct code_range){line.start, line.end, line.offset, line.path, is_deleted};
    }
    return 0;
}

const struct code_range *objects_find_range(const struct objects *objects, uint64_t address) {
    size_t low = 0, high = objects->range_count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (address < objects->ranges[middle].start)
            high = middle;
        else if (address >= objects->ranges[middle].end)
            low = middle + 1;
        else
            return &objects->ranges[middle];
    }
    return NULL;
}

/* A mapping with no build id is named by its path, which would give it its successor's names. */
static bool is_replaced(const struct module *entry, const struct module *entries, size_t count) {
    for (size_t i = 0; !entry->build_id[0] && i < count; i++)
        if (entries[i].loaded && streq(entries[i].path, entry->path) &&
            entries[i].tag != entry->tag)
            return true;
    return false;
}

/* The kernel's path is absolute and free of symlinks, which the loader's need not be. */
static const char *path_of(const struct objects *objects, const struct module_list *list,
                           const struct module *entry, bool loaded) {
    const struct code_range *range = loaded ? objects_find_range(objects, entry->start) : NULL;
    if (entry->header == list->vdso_header)
        return "[vdso]";
    if (range && range->path[0] == '/' && !startswith(range->path, "/anon_hugepage"))
        return range->path;
    return entry->path[0] ? entry->path : list->executable;
}

int objects_add_modules(struct objects *objects, const struct module_list *list) {
    const struct module *entries = list->entries;
    size_t count = list->count;
    objects->own_code = list->own_code;
    objects->modules = calloc(count + 1, sizeof *objects->modules);
    objects->tags = calloc(count + 1, sizeof *objects->tags);
    if (!objects->modules || !objects->tags)
        return -ENOMEM;
    for (; objects->module_count < count; objects->module_count++) {
        const struct module *entry = &entries[objects->module_count];
        objects->tags[objects->module_count] = entry->tag;
        bool loaded = entry->loaded;
        bool replaced = !loaded && is_replaced(entry, entries, count);
        objects->modules[objects->module_count] = (struct symbol_module){
            .path = replaced ? "(replaced library)" : path_of(objects, list, entry, loaded),
            .build_id = entry->build_id,
            .start = entry->start,
            .limit = entry->limit,
            .offset = entry->offset,
            .bias = entry->bias,
            .header = loaded ? entry->header : 0,
            .is_executable = entry->path[0] == '\0'};
    }
    return 0;
}

void objects_done(struct objects *objects) {
    free(objects->modules);
    free(objects->tags);
    free(objects->ranges);
    buffer_done(&objects->maps);
}

const struct symbol_module *objects_find_module(const struct objects *objects, uint64_t frame) {
    uint64_t address = frame_address(frame);
    uint16_t tag = frame_tag(frame);
    for (size_t i = 0; i < objects->module_count; i++) {
        const struct symbol_module *module = &objects->modules[i];
        if (address >= module->start && address < module->limit &&
            (tag == 0 || tag == objects->tags[i]))
            return module;
    }
    return NULL;
}
