/* An ELF object of this machine's kind, read piece by piece from a file, a buffer or this process's
 * memory. Our threads.
 *
 * Nothing is mapped: a mapped file that somebody truncates raises SIGBUS, and a loaded object can
 * be unloaded at any time. Here both are only a failed read. */
#pragma once

#include <link.h>

#include "base/buffer.h"

#define BUILD_ID_MAX 64 /* bytes */
#define NATIVE_CLASS (sizeof(void *) == 8 ? ELFCLASS64 : ELFCLASS32)
#define NATIVE_DATA (BYTE_ORDER == LITTLE_ENDIAN ? ELFDATA2LSB : ELFDATA2MSB)

typedef ElfW(Phdr) elf_segment;
typedef ElfW(Shdr) elf_section;

struct elf_file {
    int fd;                /* a file, or -1 */
    struct buffer content; /* or a buffer */
    uint64_t header, bias; /* or where it is loaded; such an object has no sections */
    char *path;            /* of a file, with symbolic links resolved */

    bool is_relocatable; /* false if it always loads at the addresses in its headers */
    uint16_t machine;
    elf_segment *segments;
    elf_section *sections;
    size_t segment_count, section_count;
    char *section_names;
    size_t section_names_size;
    char build_id[2 * BUILD_ID_MAX + 1]; /* lower-case hex, or "" */
};

/* -ENOEXEC for anything but a regular ELF file. Never blocks on a pipe or opens a device. */
int elf_file_open(const char *path, struct elf_file **file);
/* Takes the content over. */
int elf_file_from_buffer(struct buffer *content, struct elf_file **file);
int elf_file_from_memory(uint64_t header, struct elf_file **file);
void elf_file_free(struct elf_file *file);
DEFINE_CLEANUP(struct elf_file *, elf_file_free)

/* All of the bytes at a file offset, or at an address as the headers give it. */
bool elf_read(const struct elf_file *file, uint64_t offset, size_t size, void *out);
bool elf_read_address(const struct elf_file *file, uint64_t address, size_t size, void *out);
bool elf_offset_of(const struct elf_file *file, uint64_t address, uint64_t *offset);

/* Appends the bytes. -EFBIG past the limit, -EIO if they cannot be read. */
int elf_read_buffer(const struct elf_file *file, uint64_t offset, uint64_t size, size_t limit,
                    struct buffer *out);

/* The first of its kind that has content, or NULL. */
const elf_segment *elf_segment_of_type(const struct elf_file *file, uint32_t type);
const elf_section *elf_section_of_type(const struct elf_file *file, uint32_t type);
const elf_section *elf_section_named(const struct elf_file *file, const char *name);

/* Goes through a table in the file, a block at a time. Set the first four members. */
struct elf_table {
    const struct elf_file *file;
    uint64_t offset, size;
    size_t entry_size;
    size_t used, filled;
    _Alignas(8) char block[24 * KIB];
};

/* NULL at the end, and once a read has failed. */
const void *elf_table_next(struct elf_table *table);

/* Empty if the id is too long. */
void build_id_format(const uint8_t *id, size_t size, char text[static 2 * BUILD_ID_MAX + 1]);
