#include "lib/symbol/object.h"

#include <sys/auxv.h>

#include "lib/symbol/debug_file.h"
#include "lib/symbol/dwarf_image.h"
#include "lib/symbol/nameless_file.h"

#define SMALLEST_PAGE (4 * KIB)

static bool segment_matches(const struct elf_file *file, const struct elf_file *loaded,
                            const elf_segment *segment) {
    char expected[32 * KIB], found[sizeof expected];
    for (uint64_t done = 0; done < segment->p_filesz; done += sizeof found) {
        size_t size = MIN(sizeof found, segment->p_filesz - done);
        if (!elf_read(loaded, segment->p_offset + done, size, expected) ||
            !elf_read(file, segment->p_offset + done, size, found) ||
            memcmp(expected, found, size) != 0)
            return false;
    }
    return true;
}

static bool matches_memory(const struct elf_file *file, const struct elf_file *loaded) {
    bool compared = false;
    for (size_t i = 0; i < loaded->segment_count; i++) {
        const elf_segment *segment = &loaded->segments[i];
        if (segment->p_type != PT_LOAD || (segment->p_flags & PF_W))
            continue;
        if (!segment_matches(file, loaded, segment))
            return false;
        compared = true;
    }
    return compared;
}

/* Leaves the output NULL unless the object is loaded. */
static int open_loaded(const struct object *object, struct elf_file **loaded) {
    /* The vdso of another process on this kernel is the same as ours. */
    uint64_t header = object->module                  ? object->module->header
                      : streq(object->path, "[vdso]") ? getauxval(AT_SYSINFO_EHDR)
                                                      : 0;
    _cleanup_(elf_file_freep) struct elf_file *image = NULL;
    int r = header ? elf_file_from_memory(header, &image) : 0;
    if (image && streq(image->build_id, object->build_id))
        *loaded = TAKE_PTR(image);
    return r == -ENOMEM ? r : 0;
}

/* Sets object.problem unless the file is proven to be the object's. */
static int check_file(struct object *object, const struct elf_file *file, bool is_running_file) {
    const char *replaced = "the file is not the one that was loaded";
    object->problem = NULL;
    if (object->build_id[0]) {
        object->problem = streq(file->build_id, object->build_id) ? NULL : replaced;
        return 0;
    }
    /* Whoever asks to name a bare path vouches for the file. */
    if (!object->module || (is_running_file && !file->build_id[0]))
        return 0;
    _cleanup_(elf_file_freep) struct elf_file *loaded = NULL;
    int r = open_loaded(object, &loaded);
    if (!loaded)
        object->problem = "there is no build id, and no code in memory, to check the file by";
    else if (!matches_memory(file, loaded))
        object->problem = replaced;
    return r;
}

static int try_file(struct object *object, const char *path, bool is_running_file) {
    _cleanup_(elf_file_freep) struct elf_file *file = NULL;
    int r = elf_file_open(path, &file);
    if (!file) {
        object->problem = r == -ENOEXEC ? "it is not an ELF file of this machine" : errno_text(r);
        return r == -ENOMEM ? r : 0;
    }
    r = check_file(object, file, is_running_file);
    if (!object->problem)
        object->code = TAKE_PTR(file);
    return r;
}

/* A failure here says less than the one for the file's own path. */
static int try_nameless_file(void *context, const char *path) {
    struct object *object = context;
    const char *problem = object->problem;
    int r = try_file(object, path, false);
    if (!object->code)
        object->problem = problem;
    return r ?: object->code != NULL;
}

int object_open(struct object *object, const char *debug_folder) {
    int r = 0;
    if (object->module && object->module->is_executable)
        r = try_file(object, "/proc/thread-self/exe", true);
    if (r == 0 && !object->code && object->path[0] != '[')
        r = try_file(object, object->path, false);
    if (r == 0 && !object->code && object->path[0] != '[' && object->module &&
        object->module->header)
        r = MIN(nameless_file_find(object->module, try_nameless_file, object), 0);
    const struct elf_file *file = object->code;
    if (r == 0 && !file)
        r = open_loaded(object, &object->code);
    if (r < 0 || (dwarf_is_in(file) && elf_section_of_type(file, SHT_SYMTAB)))
        return r;

    r = debug_file_by_id(debug_folder, file ? file->build_id : object->build_id, &object->debug);
    if (r == 0 && file && !object->debug)
        r = debug_file_by_link(debug_folder, file, &object->debug);
    return r;
}

void object_done(struct object *object) {
    elf_file_free(object->code);
    elf_file_free(object->debug);
}

int object_check_still_loaded(const struct object *object, bool *loaded) {
    *loaded = true;
    const struct elf_file *before = object->code;
    if (!before || !before->header)
        return 0;
    _cleanup_(elf_file_freep) struct elf_file *now = NULL;
    int r = open_loaded(object, &now);
    *loaded =
        now && now->segment_count == before->segment_count &&
        memcmp(now->segments, before->segments, now->segment_count * sizeof(elf_segment)) == 0;
    return r;
}

static bool is_code_segment(const elf_segment *segment) {
    return segment->p_type == PT_LOAD && (segment->p_flags & PF_X);
}

/* A debug file has lost the segments' file offsets. It is still clear where a mapping lies if it
 * spans exactly the only segment of code. */
static bool address_by_size(const struct elf_file *debug, const struct mapping *mapping,
                            uint64_t address, uint64_t *result) {
    size_t count = 0;
    uint64_t start = 0, limit = 0;
    for (size_t i = 0; i < debug->segment_count; i++) {
        const elf_segment *segment = &debug->segments[i];
        if (is_code_segment(segment)) {
            count++;
            start = segment->p_vaddr / SMALLEST_PAGE * SMALLEST_PAGE;
            limit = roundup(segment->p_vaddr + segment->p_memsz, SMALLEST_PAGE);
        }
    }
    *result = address - mapping->start + start;
    return count == 1 && limit - start == mapping->limit - mapping->start;
}

bool object_address(const struct object *object, const struct mapping *mapping, uint64_t address,
                    uint64_t *result) {
    const struct elf_file *file = object->code ?: object->debug;
    *result = address;
    for (size_t i = 0; !file->is_relocatable && i < file->segment_count; i++) {
        const elf_segment *segment = &file->segments[i];
        if (is_code_segment(segment) && address - segment->p_vaddr < segment->p_memsz)
            return true;
    }
    if (!object->code)
        return address_by_size(file, mapping, address, result);
    uint64_t offset = address - mapping->start + mapping->offset;
    for (size_t i = 0; i < file->segment_count; i++) {
        const elf_segment *segment = &file->segments[i];
        *result = offset - segment->p_offset + segment->p_vaddr;
        if (is_code_segment(segment) && offset - segment->p_offset < segment->p_filesz)
            return true;
    }
    return false;
}
