/* Finds the whole records of an evidence file, wherever it is cut or damaged. */
#pragma once

#include "abi/evidence.h"

struct record {
    unsigned type, version;
    uint64_t sequence;
    const char *content; /* in the file's bytes, and not aligned */
    size_t size;
};

struct records {
    struct record *items; /* in the order in which they were made, each once */
    size_t count;
    size_t damaged_bytes;
};

/* data is what follows the file's header. The caller frees the items. */
int records_find(const char *data, size_t size, struct records *records);

/* Both take from the start of the content. They give false, or NULL, if it has too little. */
bool record_take(struct record *record, void *out, size_t size);
const char *record_take_text(struct record *record);
