#include "preload/unwind/eh_frame.h"

#include <dwarf.h>

/* Bounds the handler's time where there is no table to search. */
#define UNSORTED_RECORDS_MAX 4096

struct table_row {
    int32_t start, entry; /* relative to .eh_frame_hdr */
} __attribute__((packed));

static struct cfi_reader reader_at(const struct cfi_object *object, uintptr_t address) {
    bool inside = address >= (uintptr_t)object->start && address < (uintptr_t)object->end;
    return (struct cfi_reader){inside ? (const uint8_t *)address : object->end, object->end,
                               !inside};
}

static _hot_ uintptr_t read_pointer(struct cfi_reader *reader, uint8_t encoding) {
    uintptr_t base = (encoding & 0x70) == DW_EH_PE_pcrel ? (uintptr_t)reader->next : 0;
    switch (encoding & 0x0f) {
    case DW_EH_PE_sdata4:
        return base + (int32_t)cfi_fixed(reader, 4);
    case DW_EH_PE_udata4:
        return base + cfi_fixed(reader, 4);
    case DW_EH_PE_absptr:
    case DW_EH_PE_udata8:
    case DW_EH_PE_sdata8:
        return base + cfi_fixed(reader, 8);
    default:
        reader->failed = true;
        return 0;
    }
}

/* Reads a length, and returns a reader of that many bytes. */
static _hot_ struct cfi_reader open_record(const struct cfi_object *object, uintptr_t address) {
    struct cfi_reader outer = reader_at(object, address);
    uint64_t size = cfi_fixed(&outer, 4);
    const uint8_t *first = outer.next;
    cfi_skip(&outer, size);
    return (struct cfi_reader){first, outer.next, outer.failed};
}

/* The address of the last entry that starts at or before the address, or 0. */
static uintptr_t search_table(uintptr_t header, const struct table_row *row, uint64_t count,
                              uintptr_t address) {
    int64_t wanted = (int64_t)(address - header);
    while (count > 1) {
        uint64_t half = count / 2;
        /* The table is cold: ask for both rows that the next step may need. */
        __builtin_prefetch(row + half / 2);
        __builtin_prefetch(row + half + half / 2);
        row += row[half].start <= wanted ? half : 0;
        count -= half;
    }
    return row->start <= wanted ? header + row->entry : 0;
}

static bool read_augmentation(struct cfi_reader *reader, const uint8_t *letters,
                              struct cfi_entry *entry) {
    entry->has_augmentation = *letters == 'z';
    if (!entry->has_augmentation)
        return *letters == '\0';

    uint64_t size = cfi_leb(reader, false);
    struct cfi_reader data = {.next = reader->next};
    cfi_skip(reader, size);
    data.end = reader->next;
    while (*++letters) {
        if (*letters == 'R')
            entry->pointer_encoding = cfi_fixed(&data, 1);
        else if (*letters == 'P')
            read_pointer(&data, cfi_fixed(&data, 1));
        else if (*letters == 'L')
            cfi_skip(&data, 1);
        else if (*letters == 'S')
            entry->is_signal_frame = true;
    }
    return !data.failed;
}

static bool read_common_entry(const struct cfi_object *object, uintptr_t address,
                              struct cfi_entry *entry) {
    struct cfi_reader reader = open_record(object, address);
    uint64_t id = cfi_fixed(&reader, 4), version = cfi_fixed(&reader, 1);
    const uint8_t *letters = reader.next;
    while (cfi_fixed(&reader, 1) != '\0')
        continue;
    entry->code_factor = cfi_leb(&reader, false);
    entry->data_factor = cfi_leb(&reader, true);
    entry->return_register = cfi_fixed(&reader, 1);
    if (reader.failed || id != 0 || (version != 1 && version != 3) ||
        !read_augmentation(&reader, letters, entry))
        return false;
    entry->common = reader;
    return !reader.failed;
}

_hot_ bool eh_frame_read(const struct cfi_object *object, uintptr_t record,
                         struct cfi_entry *entry) {
    struct cfi_reader reader = open_record(object, record);
    uintptr_t here = (uintptr_t)reader.next;
    uint64_t distance = cfi_fixed(&reader, 4);
    entry->pointer_encoding = DW_EH_PE_absptr;
    entry->is_signal_frame = false;
    if (reader.failed || distance == 0 || !read_common_entry(object, here - distance, entry))
        return false;

    entry->start = read_pointer(&reader, entry->pointer_encoding);
    entry->size = read_pointer(&reader, entry->pointer_encoding & 0x0f);
    if (entry->has_augmentation)
        cfi_skip(&reader, cfi_leb(&reader, false));
    entry->own = reader;
    return !reader.failed;
}

/* Where the search for the address starts, or 0. Sets *is_exact if no later record can cover it. */
static uintptr_t first_candidate(const struct cfi_object *object, uintptr_t address,
                                 bool *is_exact) {
    uintptr_t header = (uintptr_t)object->eh_frame_hdr;
    if (!header)
        return (uintptr_t)object->records;
    struct cfi_reader reader = reader_at(object, header);
    uint8_t version = cfi_fixed(&reader, 1), frame_encoding = cfi_fixed(&reader, 1);
    uint8_t count_encoding = cfi_fixed(&reader, 1), row_encoding = cfi_fixed(&reader, 1);
    uintptr_t record = read_pointer(&reader, frame_encoding);
    if (reader.failed || version != 1)
        return 0;

    /* ld leaves the table out if one entry is faulty. The others are still good. */
    uint64_t count = read_pointer(&reader, count_encoding);
    const struct table_row *rows = (const struct table_row *)reader.next;
    *is_exact = row_encoding == (DW_EH_PE_datarel | DW_EH_PE_sdata4) && count > 0 &&
                count <= (reader.end - reader.next) / sizeof *rows;
    return *is_exact ? search_table(header, rows, count, address) : record;
}

/* In one frame, to spare the handler's stack. */
_hot_ __attribute__((flatten)) bool eh_frame_find(const struct cfi_object *object,
                                                  uintptr_t address, struct cfi_entry *entry) {
    bool is_exact = false;
    uintptr_t record = first_candidate(object, address, &is_exact);
    for (size_t left = is_exact ? 1 : UNSORTED_RECORDS_MAX; record != 0 && left > 0; left--) {
        if (eh_frame_read(object, record, entry) && address - entry->start < entry->size)
            return true;
        struct cfi_reader reader = open_record(object, record);
        if (reader.failed || reader.next == reader.end)
            break;
        record = (uintptr_t)reader.end;
    }
    return false;
}
