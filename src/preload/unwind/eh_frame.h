/* Finding and decoding the entries of .eh_frame. Safe in a signal handler. */
#pragma once

#include "preload/unwind/cfi.h"

/* A read past the end yields zeros and sets failed. */
struct cfi_reader {
    const uint8_t *next, *end;
    bool failed;
};

static inline bool cfi_skip(struct cfi_reader *reader, uint64_t size) {
    if (size > (uint64_t)(reader->end - reader->next)) {
        reader->next = reader->end;
        reader->failed = true;
        return false;
    }
    reader->next += size;
    return true;
}

/* A little-endian number of up to eight bytes. */
__attribute__((always_inline)) static inline uint64_t cfi_fixed(struct cfi_reader *reader,
                                                                size_t size) {
    uint64_t value = 0;
    if (cfi_skip(reader, size))
        __builtin_memcpy(&value, reader->next - size, size);
    return value;
}

static inline uint64_t cfi_leb(struct cfi_reader *reader, bool is_signed) {
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64;) {
        uint64_t byte = cfi_fixed(reader, 1);
        value |= (byte & 0x7f) << shift;
        shift += 7;
        if (!(byte & 0x80))
            return is_signed && (byte & 0x40) && shift < 64 ? value | UINT64_MAX << shift : value;
    }
    reader->failed = true;
    return 0;
}

/* A function's entry (FDE), with what its common entry (CIE) adds. */
struct cfi_entry {
    uintptr_t start, size;
    struct cfi_reader common, own; /* instructions */
    uint64_t code_factor, data_factor;
    uint8_t return_register;
    uint8_t pointer_encoding;
    bool has_augmentation;
    bool is_signal_frame;
};

/* False if the record is not a well-formed entry of a function. */
bool eh_frame_read(const struct cfi_object *object, uintptr_t record, struct cfi_entry *entry);

/* False if no well-formed entry covers the address. */
bool eh_frame_find(const struct cfi_object *object, uintptr_t address, struct cfi_entry *entry);
