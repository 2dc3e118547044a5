/* The DWARF of one file, as a sparse copy in memory that libdw can read. Our threads.
 *
 * Left to itself, libdw maps the file, or reads and inflates every section in full. So it is given
 * an ELF image with only the sections that names need. Of the three large ones, only what is asked
 * for with dwarf_image_load() is there; the rest reads as zeros and takes no memory. */
#pragma once

#include <elfutils/libdw.h>

#include "lib/symbol/elf_file.h"

enum dwarf_section_id {
    DEBUG_INFO,
    DEBUG_LINE,
    DEBUG_STR,
    DEBUG_ABBREV,
    DEBUG_ADDR,
    DEBUG_ARANGES,
    DEBUG_LINE_STR,
    DEBUG_RANGES,
    DEBUG_RNGLISTS,
    DEBUG_STR_OFFSETS,
    DEBUG_SECTION_COUNT
};

struct dwarf_section {
    uint8_t *data;
    uint64_t size;
    uint64_t offset, stored_size; /* in the file */
    uint32_t compression;         /* ELFCOMPRESS_*, or 0 */
    bool is_sparse;
};

/* Shared by the images that name one object. The first failure stays in status. */
struct dwarf_budget {
    size_t left;
    int status; /* -EFBIG once the budget has run out, -ENOMEM, or -EIO */
};

struct dwarf_image {
    const struct elf_file *file;
    struct dwarf_budget *budget;
    struct dwarf_section sections[DEBUG_SECTION_COUNT];
    uint8_t *memory;
    size_t size;
    uint8_t *loaded; /* a bit for each page */
    size_t loaded_size;
    Elf *elf;
    Dwarf *dwarf;
};

bool dwarf_is_in(const struct elf_file *file);

/* libdw does not check every allocation, so it is entered only while memory is clearly there. */
bool dwarf_has_headroom(void);

/* Fails as the budget does, or with -EBADMSG. */
int dwarf_image_init(const struct elf_file *file, struct dwarf_budget *budget,
                     struct dwarf_image *image);
void dwarf_image_done(struct dwarf_image *image);

bool dwarf_budget_take(struct dwarf_budget *budget, uint64_t size);

/* Makes the bytes present, as far as their section goes. False if they are not the image's. */
bool dwarf_image_load(struct dwarf_image *image, const void *data, uint64_t size);

/* The string, now present, or NULL. */
const char *dwarf_image_string(struct dwarf_image *image, const char *text);

/* Gives back what was loaded, once it is much. Pointers stay valid, but need loading again. */
void dwarf_image_trim(struct dwarf_image *image);
