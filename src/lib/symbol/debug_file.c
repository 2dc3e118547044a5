#include "lib/symbol/debug_file.h"

#include <errno.h>
#include <libdeflate.h>
#include <lzma.h>
#include <stdarg.h>
#include <stdio.h>

#define DEFAULT_FOLDER "/usr/lib/debug"
#define LINK_MAX_SIZE (PATH_MAX + BUILD_ID_MAX)
#define EMBEDDED_MAX (32 * MIB)
#define XZ_MEMORY_MAX (66 * MIB) /* what xz -9 asks for; only as much as it unpacks is touched */

/* What proves that a file is the right one: its build id, or without one its checksum. */
struct proof {
    const char *build_id;
    uint32_t crc;
};

static bool has_crc(const struct elf_file *file, uint32_t expected) {
    char block[64 * KIB];
    uint32_t crc = 0;
    ssize_t size;
    for (off_t at = 0; (size = pread(file->fd, block, sizeof block, at)) > 0; at += size)
        crc = libdeflate_crc32(crc, block, size);
    return size == 0 && crc == expected;
}

/* Does nothing if a file was found already. */
_printf_(3, 4) static int try_path(struct proof proof, struct elf_file **found, const char *format,
                                   ...) {
    char path[PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    int size = vsnprintf(path, sizeof path, format, arguments);
    va_end(arguments);
    if (*found || size < 0 || size >= (int)sizeof path)
        return 0;

    _cleanup_(elf_file_freep) struct elf_file *file = NULL;
    int r = elf_file_open(path, &file);
    if (r < 0 || !file)
        return r == -ENOMEM ? r : 0;
    /* A link without a folder of its own can name the stripped file itself. */
    if (!elf_section_of_type(file, SHT_SYMTAB) && !elf_section_named(file, ".debug_info") &&
        !elf_section_named(file, ".debug_str"))
        return 0;
    if (proof.build_id[0] ? streq(file->build_id, proof.build_id) : has_crc(file, proof.crc))
        *found = TAKE_PTR(file);
    return 0;
}

int debug_file_by_id(const char *folder, const char *build_id, struct elf_file **debug) {
    size_t size = strlen(build_id);
    if (size < 4 || strspn(build_id, "0123456789abcdef") != size)
        return 0;
    return try_path((struct proof){build_id}, debug, "%s/.build-id/%.2s/%s.debug",
                    folder ?: DEFAULT_FOLDER, build_id, build_id + 2);
}

/* Leaves the content empty if the section is missing or unusable. */
static int read_section(const struct elf_file *file, const char *name, size_t limit,
                        struct buffer *content) {
    const elf_section *section = elf_section_named(file, name);
    int r =
        section ? elf_read_buffer(file, section->sh_offset, section->sh_size, limit, content) : 0;
    return r == -ENOMEM ? r : 0;
}

/* With its slash. */
static int folder_size(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? (int)(slash + 1 - path) : 0;
}

int debug_file_by_link(const char *folder, const struct elf_file *file, struct elf_file **debug) {
    _cleanup_(buffer_done) struct buffer link = {0};
    int r = read_section(file, ".gnu_debuglink", LINK_MAX_SIZE, &link);
    const char *name = buffer_text(&link);
    struct proof proof = {file->build_id};
    size_t crc_at = roundup(strlen(name) + 1, sizeof proof.crc);
    if (r < 0 || crc_at + sizeof proof.crc > link.size || strchr(name, '/'))
        return r;
    memcpy(&proof.crc, link.data + crc_at, sizeof proof.crc);

    int size = folder_size(file->path);
    r = try_path(proof, debug, "%.*s%s", size, file->path, name);
    if (r == 0)
        r = try_path(proof, debug, "%.*s.debug/%s", size, file->path, name);
    if (r == 0)
        r = try_path(proof, debug, "%s/%.*s%s", folder ?: DEFAULT_FOLDER, size, file->path, name);
    return r;
}

int debug_file_shared(const char *folder, const struct elf_file *file, struct elf_file **shared) {
    _cleanup_(buffer_done) struct buffer link = {0};
    int r = read_section(file, ".gnu_debugaltlink", LINK_MAX_SIZE, &link);
    const char *name = buffer_text(&link);
    size_t id_at = strlen(name) + 1;
    if (r < 0 || id_at >= link.size)
        return r;
    char build_id[2 * BUILD_ID_MAX + 1];
    build_id_format((const uint8_t *)name + id_at, link.size - id_at, build_id);
    if (!build_id[0])
        return 0;
    r = debug_file_by_id(folder, build_id, shared);
    return r < 0 ? r
                 : try_path((struct proof){build_id}, shared, "%.*s%s",
                            name[0] == '/' ? 0 : folder_size(file->path), file->path, name);
}

static int unpack_xz(const struct buffer *packed, struct buffer *out) {
    const size_t step = 256 * KIB;
    _cleanup_(lzma_end) lzma_stream stream = LZMA_STREAM_INIT;
    lzma_ret result = lzma_stream_decoder(&stream, XZ_MEMORY_MAX, 0);
    stream.next_in = (const uint8_t *)packed->data;
    stream.avail_in = packed->size;
    while (result == LZMA_OK && out->size < EMBEDDED_MAX) {
        stream.next_out = (uint8_t *)buffer_reserve(out, step);
        if (!stream.next_out)
            return -ENOMEM;
        stream.avail_out = step;
        result = lzma_code(&stream, LZMA_FINISH);
        buffer_commit(out, step - stream.avail_out);
    }
    if (result == LZMA_STREAM_END)
        return 0;
    return result == LZMA_MEM_ERROR ? -ENOMEM : -EBADMSG;
}

int debug_file_embedded(const struct elf_file *file, struct elf_file **embedded) {
    _cleanup_(buffer_done) struct buffer packed = {0}, content = {0};
    int r = read_section(file, ".gnu_debugdata", EMBEDDED_MAX / 2, &packed);
    if (r < 0 || packed.size == 0)
        return r;
    r = unpack_xz(&packed, &content);
    if (r == 0)
        r = elf_file_from_buffer(&content, embedded);
    return r == -ENOMEM ? r : 0;
}
