#include "lib/symbol/extents.h"

#include <dwarf.h>
#include <errno.h>

#define INDEX_MAX (32 * MIB)

struct index_entry {
    int32_t start, description;
};

int extents_init(const struct elf_file *file, struct extents *extents) {
    *extents = (struct extents){.file = file};
    const elf_segment *segment = file ? elf_segment_of_type(file, PT_GNU_EH_FRAME) : NULL;
    struct {
        uint8_t version, pointer_encoding, count_encoding, entry_encoding;
        uint32_t pointer, count;
    } header;
    /* Every linker writes these encodings. */
    if (!segment || !elf_read(file, segment->p_offset, sizeof header, &header) ||
        header.version != 1 || (header.pointer_encoding & 7) != DW_EH_PE_udata4 ||
        header.count_encoding != DW_EH_PE_udata4 ||
        header.entry_encoding != (DW_EH_PE_datarel | DW_EH_PE_sdata4))
        return 0;
    extents->base = segment->p_vaddr;
    int r = elf_read_buffer(file, segment->p_offset + sizeof header,
                            (uint64_t)header.count * sizeof(struct index_entry), INDEX_MAX,
                            &extents->index);
    return r == -ENOMEM ? r : 0;
}

void extents_done(struct extents *extents) {
    buffer_done(&extents->index);
}

/* A description has the function's start and size after two words. The start is known from the
 * index, so the encoding is the one that yields it. */
static bool read_size(const struct elf_file *file, uint64_t description, uint64_t start,
                      uint64_t *size) {
    uint64_t field = description + 8, wide[2];
    uint32_t narrow[2];
    if (elf_read_address(file, field, sizeof narrow, narrow) && narrow[1] > 0 &&
        narrow[1] <= INT32_MAX && (field + (int32_t)narrow[0] == start || narrow[0] == start)) {
        *size = narrow[1];
        return true;
    }
    if (!elf_read_address(file, field, sizeof wide, wide))
        return false;
    *size = wide[1];
    return field + wide[0] == start || wide[0] == start;
}

bool extents_find(const struct extents *extents, uint64_t address, uint64_t *start,
                  uint64_t *size) {
    const struct index_entry *entries = (const struct index_entry *)extents->index.data;
    size_t low = 0, high = extents->index.size / sizeof *entries;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (extents->base + entries[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    if (low == 0)
        return false;
    *start = extents->base + entries[low - 1].start;
    return read_size(extents->file, extents->base + entries[low - 1].description, *start, size);
}
