#include "lib/evidence/records.h"

#include <errno.h>

#include "base/array.h"
#include "base/crc32.h"

/* Or a file of nothing but false starts would take quadratic time. */
#define CHECKS_PER_BYTE 8

/* The size of the whole record at the start of the data, or 0. */
static size_t read_record(const char *data, size_t size, size_t *allowance, struct record *record) {
    struct evidence_record head;
    if (size < sizeof head)
        return 0;
    memcpy(&head, data, sizeof head);
    size_t whole = sizeof head + head.size;
    if (head.mark != EVIDENCE_RECORD_MARK || whole > size || whole > *allowance)
        return 0;
    *allowance -= whole;
    if (crc32_of(data + EVIDENCE_CHECKED_FROM, whole - EVIDENCE_CHECKED_FROM) != head.checksum)
        return 0;
    *record =
        (struct record){head.type, head.version, head.sequence, data + sizeof head, head.size};
    return roundup(whole, EVIDENCE_ALIGNMENT);
}

static int by_sequence(const void *left, const void *right) {
    const struct record *a = left, *b = right;
    return (a->sequence > b->sequence) - (a->sequence < b->sequence);
}

/* A process that dies while it moves its records to the start leaves some twice. */
static void put_in_order(struct records *records) {
    if (records->count == 0)
        return;
    qsort(records->items, records->count, sizeof *records->items, by_sequence);
    size_t kept = 1;
    for (size_t i = 1; i < records->count; i++)
        if (records->items[i].sequence != records->items[kept - 1].sequence)
            records->items[kept++] = records->items[i];
    records->count = kept;
}

int records_find(const char *data, size_t size, struct records *records) {
    *records = (struct records){0};
    size_t capacity = 0, allowance = CHECKS_PER_BYTE * size;
    for (size_t at = 0; at < size;) {
        struct record record;
        size_t taken = read_record(data + at, size - at, &allowance, &record);
        if (taken == 0) {
            records->damaged_bytes += MIN(EVIDENCE_ALIGNMENT, size - at);
            at += EVIDENCE_ALIGNMENT;
            continue;
        }
        if (ARRAY_RESERVE(records->items, capacity, records->count + 1) < 0)
            return -ENOMEM;
        records->items[records->count++] = record;
        at += taken;
    }
    put_in_order(records);
    return 0;
}

bool record_take(struct record *record, void *out, size_t size) {
    if (size > record->size)
        return false;
    memcpy(out, record->content, size);
    record->content += size;
    record->size -= size;
    return true;
}

const char *record_take_text(struct record *record) {
    const char *text = record->content, *end = memchr(text, '\0', record->size);
    if (!end)
        return NULL;
    record->size -= end + 1 - text;
    record->content = end + 1;
    return text;
}
