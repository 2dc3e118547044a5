#include "lib/symbol/symbolize.h"

#include "base/array.h"
#include "base/number.h"
#include "lib/symbol/object_names.h"
#include "lib/symbol/perf_map.h"

/* site.object is a module's position, or one of these. */
#define OBJECT_NONE UINT64_MAX
#define OBJECT_GENERATED (UINT64_MAX - 1)
#define OBJECT_MAPPING (UINT64_C(1) << 32) /* plus the position of the file's first mapping */

#define ENTRIES_PER_CANCEL_CHECK 4096

struct job {
    struct profile *profile;
    const struct symbol_scope *scope;
    uint64_t *module_objects, *mapping_objects;
    struct site *sites;
    size_t site_count, site_capacity;
};

static void job_done(struct job *job) {
    free(job->module_objects);
    free(job->mapping_objects);
    free(job->sites);
}

static bool same_object(const struct symbol_module *a, const struct symbol_module *b) {
    return streq(a->build_id, b->build_id) &&
           (a->build_id[0] || (a->bias == b->bias && streq(a->path, b->path)));
}

/* One module stands for all segments and copies of an object; a loaded one, if there is any. */
static uint64_t object_of_module(const struct symbol_scope *scope, size_t position) {
    size_t best = SIZE_MAX;
    for (size_t i = 0; i < scope->module_count; i++)
        if (same_object(&scope->modules[i], &scope->modules[position]) &&
            (best == SIZE_MAX || (scope->modules[i].header && !scope->modules[best].header)))
            best = i;
    return best;
}

/* The kernel marks the path of a file that was deleted or replaced. Only at the module's own
 * address is that still its file. */
static bool path_matches(const struct symbol_module *module, const char *path, uint64_t start) {
    const char *rest = path[0] ? startswith(path, module->path) : NULL;
    return rest && (!rest[0] || (streq(rest, " (deleted)") && start == module->start));
}

static uint64_t match_module(const struct job *job, const struct mapping *mapping) {
    const char *path = profile_text(job->profile, mapping->path);
    const char *build_id = profile_text(job->profile, mapping->build_id);
    uint64_t object = OBJECT_NONE;
    int best = -1;
    for (size_t i = 0; i < job->scope->module_count; i++) {
        const struct symbol_module *module = &job->scope->modules[i];
        if (build_id[0] ? !streq_nocase(build_id, module->build_id)
                        : !path_matches(module, path, mapping->start))
            continue;
        /* One path can have held several versions of a library. */
        int score = (module->start == mapping->start) * 2 + (module->header != 0);
        if (score > best) {
            best = score;
            object = job->module_objects[i];
        }
    }
    return object;
}

static bool is_anonymous(const char *path) {
    return !path[0] || (path[0] == '[' && !streq(path, "[vdso]")) || startswith(path, "//anon") ||
           startswith(path, "/memfd:");
}

/* Many mappings can be one file, in as many processes: the first of them stands for all. */
static int match_file(const struct job *job, struct hash_index *files, size_t position,
                      uint64_t *object) {
    const struct mapping *mappings = job->profile->mappings, *mapping = &mappings[position];
    uint64_t hash = hash_mix(0, (uint64_t)mapping->path << 32 | mapping->build_id);
    size_t cursor = 0;
    for (uint32_t i; (i = hash_index_next(files, hash, &cursor)) != HASH_NONE;) {
        if (mappings[i].path == mapping->path && mappings[i].build_id == mapping->build_id) {
            *object = OBJECT_MAPPING + i;
            return 0;
        }
    }
    *object = OBJECT_MAPPING + position;
    return hash_index_add(files, hash, position);
}

static int match_mappings(struct job *job) {
    const struct profile *profile = job->profile;
    job->module_objects = calloc(job->scope->module_count + 1, sizeof(uint64_t));
    job->mapping_objects = calloc(profile->mapping_count + 1, sizeof(uint64_t));
    if (!job->module_objects || !job->mapping_objects)
        return -ENOMEM;
    for (size_t i = 0; i < job->scope->module_count; i++)
        job->module_objects[i] = object_of_module(job->scope, i);

    _cleanup_(hash_index_done) struct hash_index files = {0};
    for (size_t i = 0; i < profile->mapping_count; i++) {
        if (i % ENTRIES_PER_CANCEL_CHECK == 0 && is_cancelled(job->scope))
            return -ECANCELED;
        const struct mapping *mapping = &profile->mappings[i];
        uint64_t *object = &job->mapping_objects[i];
        *object = match_module(job, mapping);
        if (*object != OBJECT_NONE)
            continue;
        if (!mapping->build_id && is_anonymous(profile_text(profile, mapping->path)))
            *object = OBJECT_GENERATED;
        else if (job->scope->open_paths &&
                 i + job->scope->closed_mappings < profile->mapping_count &&
                 match_file(job, &files, i, object) < 0)
            return -ENOMEM;
    }
    return 0;
}

/* Of the modules that have been at this address, the one that is there now. */
static bool place_by_address(const struct job *job, uint64_t address, struct site *site) {
    const struct symbol_module *found = NULL;
    for (size_t i = 0; i < job->scope->module_count; i++) {
        const struct symbol_module *module = &job->scope->modules[i];
        if (address >= module->start && address < module->limit && !(found && found->header)) {
            found = module;
            site->object = job->module_objects[i];
            site->address = address - module->bias;
        }
    }
    return found != NULL;
}

/* Through the file offset, which is the same in every run, however mappings are split, and in a
 * second mapping such as node makes of its builtins. A fixed address needs no translation. */
static bool place_by_offset(const struct job *job, const struct mapping *mapping, uint64_t address,
                            struct site *site) {
    uint64_t offset = address - mapping->start + mapping->offset;
    bool found = false;
    for (size_t i = 0; i < job->scope->module_count; i++) {
        const struct symbol_module *module = &job->scope->modules[i];
        if (job->module_objects[i] != site->object)
            continue;
        bool is_fixed = module->bias == 0 && address >= module->start && address < module->limit;
        uint64_t own = is_fixed ? address : offset - module->offset + module->start;
        /* Two segments can share a page of the file. */
        if (own >= module->start && own < module->limit && (!found || own == address)) {
            site->address = own - module->bias;
            found = true;
        }
    }
    return found;
}

static bool place(const struct job *job, const struct location *location, struct site *site) {
    const struct symbol_scope *scope = job->scope;
    site->address = location->address;
    site->object = OBJECT_GENERATED;
    if (location->mapping == PROFILE_NONE)
        return (scope->own_addresses && place_by_address(job, location->address, site)) ||
               scope->perf_map_pid != 0;

    const struct mapping *mapping = &job->profile->mappings[location->mapping];
    site->object = job->mapping_objects[location->mapping];
    if (site->object == OBJECT_GENERATED)
        return scope->perf_map_pid != 0;
    if (site->object == OBJECT_NONE || location->address < mapping->start ||
        location->address >= mapping->limit)
        return false;
    return site->object >= OBJECT_MAPPING || place_by_offset(job, mapping, location->address, site);
}

static int compare_sites(const void *left, const void *right) {
    const struct site *a = left, *b = right;
    if (a->object != b->object)
        return a->object < b->object ? -1 : 1;
    return (a->address > b->address) - (a->address < b->address);
}

static int gather_sites(struct job *job) {
    for (size_t i = 0; i < job->profile->location_count; i++) {
        if (i % ENTRIES_PER_CANCEL_CHECK == 0 && is_cancelled(job->scope))
            return -ECANCELED;
        const struct location *location = &job->profile->locations[i];
        struct site site = {.location = i};
        if (location->line_count > 0 || !place(job, location, &site))
            continue;
        if (ARRAY_RESERVE(job->sites, job->site_capacity, job->site_count + 1) < 0)
            return -ENOMEM;
        job->sites[job->site_count++] = site;
    }
    if (job->site_count > 0)
        qsort(job->sites, job->site_count, sizeof *job->sites, compare_sites);
    return 0;
}

/* Without a module, only the file can tell which address a mapping's offset stands for. */
static void translate_sites(const struct object *object, struct sites *sites) {
    const struct profile *profile = sites->profile;
    size_t kept = 0;
    for (size_t i = 0; i < sites->count; i++) {
        struct site site = sites->items[i];
        const struct location *location = &profile->locations[site.location];
        if (object_address(object, &profile->mappings[location->mapping], location->address,
                           &site.address))
            sites->items[kept++] = site;
    }
    sites->count = kept;
    qsort(sites->items, kept, sizeof *sites->items, compare_sites);
}

static int name_object(struct sites *sites) {
    struct profile *profile = sites->profile;
    _cleanup_(object_done) struct object object = {0};
    uint64_t position = sites->items[0].object;
    if (position < OBJECT_MAPPING) {
        const struct symbol_module *module = &sites->scope->modules[position];
        object = (struct object){module->path, module->build_id, module};
    } else {
        const struct mapping *mapping = &profile->mappings[position - OBJECT_MAPPING];
        object.path = profile_text(profile, mapping->path);
        object.build_id = profile_text(profile, mapping->build_id);
    }
    int r = object_open(&object, sites->scope->debug_folder);
    if (r < 0)
        return r;

    bool readable = object.code || object.debug;
    if (readable && !object.module)
        translate_sites(&object, sites);
    if (!readable || sites->count == 0) {
        const char *reason = object.problem;
        if (!reason)
            reason = readable ? "the addresses are outside its code" : "it has no file";
        profile_comment(profile, "No names for %s (%s).", object.path, reason);
        return 0;
    }
    if (object.problem && !object.debug)
        profile_comment(profile, "Only exported names for %s (%s).", object.path, object.problem);
    return object_name_sites(&object, sites);
}

/* pprof names a mapping afresh unless one of these is set, and with a stripped file at hand it
 * would replace our names by worse. So, as in pprof, one named location is enough. */
static void flag_mappings(const struct sites *sites) {
    struct profile *profile = sites->profile;
    for (size_t i = 0; i < sites->count; i++) {
        const struct location *location = &profile->locations[sites->items[i].location];
        if (location->mapping == PROFILE_NONE || location->line_count == 0)
            continue;
        struct mapping *mapping = &profile->mappings[location->mapping];
        const struct line *line = location_lines(profile, sites->items[i].location);
        mapping->has_functions = true;
        mapping->has_filenames |= profile->functions[line->function].filename != 0;
        mapping->has_line_numbers |= line->line != 0;
        mapping->has_inline_frames |= line->line != 0 || location->line_count > 1;
    }
}

static int name_generated(struct sites *sites) {
    struct profile *profile = sites->profile;
    int r = perf_map_name_sites(sites->scope->perf_map_pid, sites);
    bool has_unnamed = false;
    for (size_t i = 0; i < sites->count; i++) {
        const struct location *location = &profile->locations[sites->items[i].location];
        has_unnamed |= location->line_count == 0 && location->mapping != PROFILE_NONE;
    }
    if (r == 0 && has_unnamed)
        profile_comment(profile, "Generated code: frames in [anon] were compiled at run time, and "
                                 "get names only from a perf map "
                                 "(node --perf-basic-prof, jcmd PID Compiler.perfmap, python -X "
                                 "perf). Stacks end there if that code neither keeps a frame "
                                 "pointer nor registers unwind data.");
    return r;
}

static int name_sites(struct sites *sites) {
    if (is_cancelled(sites->scope))
        return -ECANCELED;
    int r = sites->items[0].object == OBJECT_GENERATED ? name_generated(sites) : name_object(sites);
    if (r == 0)
        r = profile_status(sites->profile);
    if (r == 0)
        flag_mappings(sites);
    return r;
}

int symbolize(struct profile *profile, const struct symbol_scope *scope, struct error *error) {
    _cleanup_(job_done) struct job job = {profile, scope};
    int r = profile_status(profile);
    if (r == 0)
        r = match_mappings(&job);
    if (r == 0)
        r = gather_sites(&job);
    for (size_t first = 0, end = 0; r == 0 && first < job.site_count; first = end) {
        while (end < job.site_count && job.sites[end].object == job.sites[first].object)
            end++;
        _cleanup_(sites_done) struct sites sites = {profile, scope, job.sites + first, end - first};
        r = name_sites(&sites);
    }
    if (r == -ENOMEM)
        return error_set(error, r,
                         "There is not enough memory to resolve names. Ask for the profile with "
                         "symbolize=0, and name it elsewhere with `profhttp convert`.");
    return r;
}
