#include "lib/symbol/elf_file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <sys/uio.h>

#define HEADERS_MAX (4 * MIB)
#define NOTES_MAX (64 * KIB)

static bool read_memory(const struct elf_file *file, uint64_t address, size_t size, void *out) {
    /* The vdso never goes, and is in most profiles: spare a sandbox the unusual system call. */
    if (file->header == getauxval(AT_SYSINFO_EHDR)) {
        memcpy(out, (const void *)(uintptr_t)address, size);
        return true;
    }
    struct iovec to = {out, size}, from = {(void *)(uintptr_t)address, size};
    /* By thread: the process's id stops working when its first thread exits. */
    return process_vm_readv(gettid(), &to, 1, &from, 1, 0) == (ssize_t)size;
}

static bool read_loaded(const struct elf_file *file, uint64_t offset, size_t size, void *out) {
    if (!file->segments)
        return read_memory(file, file->header + offset, size, out);
    for (size_t i = 0; i < file->segment_count; i++) {
        const elf_segment *segment = &file->segments[i];
        uint64_t within = offset - segment->p_offset;
        if (segment->p_type == PT_LOAD && within < segment->p_filesz &&
            size <= segment->p_filesz - within)
            return read_memory(file, file->bias + segment->p_vaddr + within, size, out);
    }
    return false;
}

bool elf_read(const struct elf_file *file, uint64_t offset, size_t size, void *out) {
    if (file->header)
        return read_loaded(file, offset, size, out);
    if (file->fd >= 0)
        return TEMP_FAILURE_RETRY(pread(file->fd, out, size, (off_t)offset)) == (ssize_t)size;
    if (offset >= file->content.size || size > file->content.size - offset)
        return false;
    memcpy(out, file->content.data + offset, size);
    return true;
}

bool elf_offset_of(const struct elf_file *file, uint64_t address, uint64_t *offset) {
    for (size_t i = 0; i < file->segment_count; i++) {
        const elf_segment *segment = &file->segments[i];
        if (segment->p_type == PT_LOAD && address - segment->p_vaddr < segment->p_filesz) {
            *offset = address - segment->p_vaddr + segment->p_offset;
            return true;
        }
    }
    return false;
}

bool elf_read_address(const struct elf_file *file, uint64_t address, size_t size, void *out) {
    uint64_t offset;
    return elf_offset_of(file, address, &offset) && elf_read(file, offset, size, out);
}

int elf_read_buffer(const struct elf_file *file, uint64_t offset, uint64_t size, size_t limit,
                    struct buffer *out) {
    if (size > limit)
        return -EFBIG;
    char *end = buffer_reserve(out, size);
    if (!end)
        return -ENOMEM;
    bool complete = size == 0 || elf_read(file, offset, size, end);
    buffer_commit(out, complete ? size : 0);
    return complete ? 0 : -EIO;
}

const void *elf_table_next(struct elf_table *table) {
    if (table->used == table->filled) {
        size_t size = MIN(table->size, sizeof table->block) / table->entry_size * table->entry_size;
        if (size == 0 || !elf_read(table->file, table->offset, size, table->block))
            return NULL;
        table->offset += size;
        table->size -= size;
        table->used = 0;
        table->filled = size;
    }
    table->used += table->entry_size;
    return table->block + table->used - table->entry_size;
}

const elf_segment *elf_segment_of_type(const struct elf_file *file, uint32_t type) {
    for (size_t i = 0; i < file->segment_count; i++)
        if (file->segments[i].p_type == type && file->segments[i].p_filesz > 0)
            return &file->segments[i];
    return NULL;
}

const elf_section *elf_section_of_type(const struct elf_file *file, uint32_t type) {
    for (size_t i = 0; i < file->section_count; i++)
        if (file->sections[i].sh_type == type && file->sections[i].sh_size > 0)
            return &file->sections[i];
    return NULL;
}

const elf_section *elf_section_named(const struct elf_file *file, const char *name) {
    for (size_t i = 0; i < file->section_count; i++) {
        const elf_section *section = &file->sections[i];
        if (section->sh_type != SHT_NOBITS && section->sh_size > 0 &&
            section->sh_name < file->section_names_size &&
            streq(file->section_names + section->sh_name, name))
            return section;
    }
    return NULL;
}

void build_id_format(const uint8_t *id, size_t size, char text[static 2 * BUILD_ID_MAX + 1]) {
    for (size_t i = 0; i < size && size <= BUILD_ID_MAX; i++) {
        *text++ = "0123456789abcdef"[id[i] >> 4];
        *text++ = "0123456789abcdef"[id[i] & 15];
    }
    *text = '\0';
}

static int find_build_id(struct elf_file *file, uint64_t offset, uint64_t size, uint64_t align) {
    _cleanup_(buffer_done) struct buffer notes = {0};
    int r = elf_read_buffer(file, offset, MIN(size, NOTES_MAX), NOTES_MAX, &notes);
    if (r < 0)
        return r == -ENOMEM ? r : 0;
    align = align == 8 ? 8 : 4;
    ElfW(Nhdr) note;
    for (uint64_t at = 0; at + sizeof note <= notes.size;) {
        memcpy(&note, notes.data + at, sizeof note);
        uint64_t name = at + sizeof note, id = roundup(name + note.n_namesz, align);
        if (id + note.n_descsz > notes.size)
            break;
        if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof ELF_NOTE_GNU &&
            memcmp(notes.data + name, ELF_NOTE_GNU, sizeof ELF_NOTE_GNU) == 0) {
            build_id_format((const uint8_t *)notes.data + id, note.n_descsz, file->build_id);
            break;
        }
        at = roundup(id + note.n_descsz, align);
    }
    return 0;
}

/* Sections first: in a debug file the segments' offsets may be stale. */
static int read_build_id(struct elf_file *file) {
    int r = 0;
    for (size_t i = 0; r == 0 && !file->build_id[0] && i < file->section_count; i++) {
        const elf_section *section = &file->sections[i];
        if (section->sh_type == SHT_NOTE)
            r = find_build_id(file, section->sh_offset, section->sh_size, section->sh_addralign);
    }
    for (size_t i = 0; r == 0 && !file->build_id[0] && i < file->segment_count; i++) {
        const elf_segment *segment = &file->segments[i];
        if (segment->p_type == PT_NOTE)
            r = find_build_id(file, segment->p_offset, segment->p_filesz, segment->p_align);
    }
    return r;
}

static int read_sections(struct elf_file *file, const ElfW(Ehdr) * header) {
    if (file->header || header->e_shentsize != sizeof(elf_section) ||
        header->e_shstrndx >= header->e_shnum)
        return 0;
    _cleanup_(buffer_done) struct buffer table = {0}, names = {0};
    int r = elf_read_buffer(file, header->e_shoff, header->e_shnum * sizeof(elf_section),
                            HEADERS_MAX, &table);
    if (r == 0) {
        const elf_section *section = (const elf_section *)table.data + header->e_shstrndx;
        r = elf_read_buffer(file, section->sh_offset, section->sh_size, HEADERS_MAX, &names);
    }
    /* A program runs without sections, and its segments still lead to some names. */
    if (r < 0)
        return r == -ENOMEM ? r : 0;
    file->sections = (elf_section *)TAKE_PTR(table.data);
    file->section_count = header->e_shnum;
    file->section_names = TAKE_PTR(names.data);
    file->section_names_size = names.size;
    return 0;
}

static int read_headers(struct elf_file *file) {
    ElfW(Ehdr) header;
    if (!elf_read(file, 0, sizeof header, &header) ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != NATIVE_CLASS ||
        header.e_ident[EI_DATA] != NATIVE_DATA ||
        (header.e_phnum > 0 && header.e_phentsize != sizeof(elf_segment)))
        return -ENOEXEC;
    file->is_relocatable = header.e_type != ET_EXEC;
    file->machine = header.e_machine;

    _cleanup_(buffer_done) struct buffer table = {0};
    int r = elf_read_buffer(file, header.e_phoff, header.e_phnum * sizeof(elf_segment), 64 * KIB,
                            &table);
    if (r < 0)
        return r == -ENOMEM ? r : -ENOEXEC;
    file->segments = (elf_segment *)TAKE_PTR(table.data);
    file->segment_count = header.e_phnum;
    const elf_segment *first = elf_segment_of_type(file, PT_LOAD);
    if (file->header && first)
        file->bias = file->header - (first->p_vaddr - first->p_offset);
    r = read_sections(file, &header);
    return r < 0 ? r : read_build_id(file);
}

static void elf_file_done(struct elf_file *file) {
    closep(&file->fd);
    buffer_done(&file->content);
    free(file->path);
    free(file->segments);
    free(file->sections);
    free(file->section_names);
}

/* Takes over what the source holds, also when it fails. */
static int elf_file_new(struct elf_file source, struct elf_file **file) {
    int r = read_headers(&source);
    struct elf_file *copy = r < 0 ? NULL : malloc(sizeof *copy);
    if (!copy) {
        elf_file_done(&source);
        return r < 0 ? r : -ENOMEM;
    }
    *copy = source;
    *file = copy;
    return 0;
}

int elf_file_open(const char *path, struct elf_file **file) {
    struct stat status;
    if (stat(path, &status) < 0)
        return -errno;
    if (!S_ISREG(status.st_mode))
        return -ENOEXEC;
    _cleanup_(closep) int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
    if (fd < 0)
        return -errno;
    char resolved[PATH_MAX];
    char *copy = strdup(realpath(path, resolved) ? resolved : path);
    if (!copy)
        return -ENOMEM;
    return elf_file_new((struct elf_file){.fd = take_fd(&fd), .path = copy}, file);
}

int elf_file_from_buffer(struct buffer *content, struct elf_file **file) {
    struct elf_file source = {.fd = -1, .content = *content};
    *content = (struct buffer){0};
    return elf_file_new(source, file);
}

int elf_file_from_memory(uint64_t header, struct elf_file **file) {
    return elf_file_new((struct elf_file){.fd = -1, .header = header}, file);
}

void elf_file_free(struct elf_file *file) {
    if (file)
        elf_file_done(file);
    free(file);
}
