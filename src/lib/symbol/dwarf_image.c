#include "lib/symbol/dwarf_image.h"

#include <errno.h>
#include <libdeflate.h>
#include <stdio.h>
#include <sys/mman.h>
#include <zstd.h>

#ifndef ELFCOMPRESS_ZSTD
#define ELFCOMPRESS_ZSTD 2
#endif

#define PAGE (4 * KIB)
#define HEADROOM (16 * MIB)
#define TRIM_ABOVE (16 * MIB)
#define SECTION_MAX (UINT64_C(1) << 36)
#define STRING_MAX (64 * KIB)
#define NAME_SIZE 24

static const char *const section_names[DEBUG_SECTION_COUNT] = {
    "info",    "line",     "str",    "abbrev",   "addr",
    "aranges", "line_str", "ranges", "rnglists", "str_offsets"};

struct image_header {
    ElfW(Ehdr) file;
    elf_section sections[DEBUG_SECTION_COUNT + 2];
    char names[DEBUG_SECTION_COUNT + 1][NAME_SIZE];
};
_Static_assert(sizeof(struct image_header) <= PAGE, "the sections start at the second page");

static const elf_section *find_section(const struct elf_file *file, const char *prefix,
                                       enum dwarf_section_id id) {
    char name[NAME_SIZE];
    snprintf(name, sizeof name, "%s%s", prefix, section_names[id]);
    return elf_section_named(file, name);
}

bool dwarf_is_in(const struct elf_file *file) {
    return file && (find_section(file, ".debug_", DEBUG_INFO) ||
                    find_section(file, ".zdebug_", DEBUG_INFO));
}

static bool fail(struct dwarf_budget *budget, int status) {
    if (budget->status == 0)
        budget->status = status;
    return false;
}

bool dwarf_budget_take(struct dwarf_budget *budget, uint64_t size) {
    if (size > budget->left)
        return fail(budget, -EFBIG);
    budget->left -= size;
    return true;
}

static bool describe_section(const struct elf_file *file, enum dwarf_section_id id,
                             struct dwarf_section *out) {
    const elf_section *usual = find_section(file, ".debug_", id);
    const elf_section *section = usual ?: find_section(file, ".zdebug_", id);
    if (!section)
        return true;
    *out = (struct dwarf_section){.size = section->sh_size};
    size_t skipped = 0;
    if (!usual) {
        struct __attribute__((packed)) {
            char magic[4];
            uint64_t size;
        } header;
        if (!elf_read(file, section->sh_offset, skipped = sizeof header, &header))
            return false;
        *out =
            (struct dwarf_section){.size = be64toh(header.size), .compression = ELFCOMPRESS_ZLIB};
    } else if (section->sh_flags & SHF_COMPRESSED) {
        ElfW(Chdr) header;
        if (!elf_read(file, section->sh_offset, skipped = sizeof header, &header))
            return false;
        *out = (struct dwarf_section){.size = header.ch_size, .compression = header.ch_type};
    }
    out->offset = section->sh_offset + skipped;
    out->stored_size = section->sh_size - skipped;
    out->is_sparse = !out->compression && id <= DEBUG_STR;
    return section->sh_size > skipped && out->size <= SECTION_MAX;
}

/* Not from malloc(), which would keep the pages afterwards. */
static uint8_t *pages_new(size_t size) {
    void *pages = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (pages == MAP_FAILED)
        return NULL;
    /* After the program's mlockall(), every page would be filled in once it is accessible. */
    munlock(pages, size);
    madvise(pages, size, MADV_NOHUGEPAGE);
    if (mprotect(pages, size, PROT_READ | PROT_WRITE) == 0)
        return pages;
    munmap(pages, size);
    return NULL;
}

bool dwarf_has_headroom(void) {
    uint8_t *room = pages_new(HEADROOM);
    return room && munmap(room, HEADROOM) == 0;
}

/* Pages are cheaper in bulk than by faults. In steps, since the program's mmap() waits meanwhile.
 */
static void pages_prepare(uint8_t *pages, size_t size) {
    for (size_t done = 0; done < size; done += MIB)
        madvise(pages + done, MIN(MIB, size - done), MADV_POPULATE_WRITE);
}

static int unpack(const uint8_t *packed, const struct dwarf_section *section) {
    if (section->compression == ELFCOMPRESS_ZSTD)
        return ZSTD_decompress(section->data, section->size, packed, section->stored_size) ==
                       section->size
                   ? 0
                   : -EBADMSG;
    struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
    if (!inflater)
        return -ENOMEM;
    enum libdeflate_result result = libdeflate_zlib_decompress(
        inflater, packed, section->stored_size, section->data, section->size, NULL);
    libdeflate_free_decompressor(inflater);
    return result == LIBDEFLATE_SUCCESS ? 0 : -EBADMSG;
}

static int fill_section(const struct elf_file *file, const struct dwarf_section *section) {
    pages_prepare(section->data, section->size);
    if (!section->compression)
        return elf_read(file, section->offset, section->size, section->data) ? 0 : -EIO;
    uint8_t *packed = pages_new(section->stored_size);
    if (!packed)
        return -ENOMEM;
    pages_prepare(packed, section->stored_size);
    int r = elf_read(file, section->offset, section->stored_size, packed) ? unpack(packed, section)
                                                                          : -EIO;
    munmap(packed, section->stored_size);
    return r;
}

static void write_header(struct dwarf_image *image) {
    struct image_header *header = (struct image_header *)image->memory;
    size_t count = 1;
    for (size_t id = 0; id < DEBUG_SECTION_COUNT; id++) {
        const struct dwarf_section *section = &image->sections[id];
        /* libdw refuses a file with only strings, as dwz can make, unless it seems to have lines.
         */
        uint64_t size = MAX(section->size, id == DEBUG_LINE);
        if (size == 0)
            continue;
        snprintf(header->names[count], NAME_SIZE, ".debug_%s", section_names[id]);
        header->sections[count] = (elf_section){.sh_name = count * NAME_SIZE,
                                                .sh_type = SHT_PROGBITS,
                                                .sh_offset = section->data - image->memory,
                                                .sh_size = size};
        count++;
    }
    header->sections[count] = (elf_section){.sh_type = SHT_STRTAB,
                                            .sh_offset = offsetof(struct image_header, names),
                                            .sh_size = sizeof header->names};
    header->file = (ElfW(Ehdr)){
        .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, NATIVE_CLASS, NATIVE_DATA, EV_CURRENT},
        .e_type = ET_DYN,
        .e_machine = image->file->machine,
        .e_version = EV_CURRENT,
        .e_ehsize = sizeof header->file,
        .e_shoff = offsetof(struct image_header, sections),
        .e_shentsize = sizeof(elf_section),
        .e_shnum = count + 1,
        .e_shstrndx = count};
}

/* Zeros follow each section, so that a string at its end is terminated whatever the file says. */
static size_t section_span(const struct dwarf_section *section) {
    size_t page = getpagesize();
    return roundup(section->size + 1, page);
}

int dwarf_image_init(const struct elf_file *file, struct dwarf_budget *budget,
                     struct dwarf_image *image) {
    *image = (struct dwarf_image){file, budget, .size = getpagesize()};
    uint64_t largest_packed = 0;
    for (size_t id = 0; id < DEBUG_SECTION_COUNT; id++) {
        struct dwarf_section *section = &image->sections[id];
        if (!describe_section(file, id, section))
            return -EBADMSG;
        if (!section->is_sparse && !dwarf_budget_take(budget, section->size))
            return -EFBIG;
        if (section->compression)
            largest_packed = MAX(largest_packed, section->stored_size);
        image->size += section_span(section);
    }
    if (largest_packed > budget->left)
        return -EFBIG;

    image->memory = pages_new(image->size);
    image->loaded = calloc(image->size / PAGE / 8 + 1, 1);
    if (!image->memory || !image->loaded)
        return -ENOMEM;
    uint8_t *next = image->memory + getpagesize();
    for (size_t id = 0; id < DEBUG_SECTION_COUNT; id++) {
        struct dwarf_section *section = &image->sections[id];
        section->data = next;
        next += section_span(section);
        int r = section->is_sparse || section->size == 0 ? 0 : fill_section(file, section);
        if (r < 0)
            return r;
    }

    write_header(image);
    elf_version(EV_CURRENT);
    image->elf = elf_memory((char *)image->memory, image->size);
    if (!image->elf)
        return -ENOMEM;
    image->dwarf = dwarf_begin_elf(image->elf, DWARF_C_READ, NULL);
    return image->dwarf ? 0 : -ENOMEM;
}

void dwarf_image_done(struct dwarf_image *image) {
    dwarf_end(image->dwarf);
    elf_end(image->elf);
    if (image->memory)
        munmap(image->memory, image->size);
    free(image->loaded);
}

static const struct dwarf_section *section_at(const struct dwarf_image *image, const void *data) {
    for (size_t id = 0; id < DEBUG_SECTION_COUNT; id++)
        if ((uintptr_t)data - (uintptr_t)image->sections[id].data < image->sections[id].size)
            return &image->sections[id];
    return NULL;
}

bool dwarf_image_load(struct dwarf_image *image, const void *data, uint64_t size) {
    const struct dwarf_section *section = section_at(image, data);
    if (!section || !section->is_sparse)
        return section != NULL;
    size_t base = (section->data - image->memory) / PAGE;
    uint64_t start = (const uint8_t *)data - section->data;
    size_t end = howmany(start + MIN(size, section->size - start), PAGE);
    for (size_t page = start / PAGE; page < end; page++) {
        size_t first = page;
        while (page < end && isclr(image->loaded, base + page))
            page++;
        if (page == first)
            continue;
        size_t span = (page - first) * PAGE;
        if (!dwarf_budget_take(image->budget, span))
            return false;
        image->loaded_size += span;
        if (!elf_read(image->file, section->offset + first * PAGE,
                      MIN(span, section->size - first * PAGE), section->data + first * PAGE))
            return fail(image->budget, -EIO);
        for (; first < page; first++)
            setbit(image->loaded, base + first);
    }
    return true;
}

const char *dwarf_image_string(struct dwarf_image *image, const char *text) {
    for (size_t done = 0; text && done < STRING_MAX;) {
        size_t size = PAGE - (uintptr_t)(text + done) % PAGE;
        if (!dwarf_image_load(image, text + done, size))
            break;
        if (memchr(text + done, '\0', size))
            return text;
        done += size;
    }
    return NULL;
}

void dwarf_image_trim(struct dwarf_image *image) {
    if (image->loaded_size <= TRIM_ABOVE)
        return;
    memset(image->loaded, 0, image->size / PAGE / 8 + 1);
    for (size_t id = 0; id < DEBUG_SECTION_COUNT; id++) {
        const struct dwarf_section *section = &image->sections[id];
        if (section->is_sparse && madvise(section->data, section->size, MADV_DONTNEED) < 0)
            return;
    }
    image->budget->left += image->loaded_size;
    image->loaded_size = 0;
}
