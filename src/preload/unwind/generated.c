#include "preload/unwind/generated.h"

#include <stdatomic.h>

#include "base/lock.h"
#include "preload/unwind/eh_frame.h"

#define UNITS_MAX 8192
#define UNIT_SIZE_MAX MIB
/* In bytes of records, or the like in time: some 300 microseconds. */
#define WORK_MAX (256 * KIB)
#define WORK_OF_A_READING 512
#define PROBE_SIZE ((uintptr_t)4096)

static struct unit {
    const void *_Atomic records; /* NULL while the slot is free */
    _Atomic uintptr_t code_end;  /* 0 until the rest is filled in, and once it is being removed */
    uintptr_t code_start;
    struct cfi_object data;
    void *note;
} units[UNITS_MAX] _bulky_;

static atomic_size_t units_used;
static atomic_uint readers;

static bool is_readable(const uint8_t *start, const uint8_t *end) {
    if ((size_t)(end - start) > UNIT_SIZE_MAX)
        return false;
    for (uintptr_t page = (uintptr_t)start & -PROBE_SIZE; page < (uintptr_t)end; page += PROBE_SIZE)
        if (!memory_is_readable(page))
            return false;
    return true;
}

/* Finds where the records end, and what code they cover. Returns the end of that code, or 0. */
static uintptr_t measure(struct unit *unit, const uint8_t *first) {
    uintptr_t code_end = 0;
    struct cfi_object *data = &unit->data;
    *data = (struct cfi_object){first, first, .records = first};
    unit->code_start = UINTPTR_MAX;
    /* LLVM's own unwinder takes one entry at a time, and then nothing marks the end. */
    for (bool is_single = false; !is_single;) {
        const uint8_t *record = data->end;
        uint32_t head[2]; /* its size, and how far back its common entry is */
        if (!is_readable(record, record + sizeof head))
            break;
        memcpy(head, record, sizeof head);
        const uint8_t *end = record + sizeof *head + head[0];
        is_single = record == first && head[1] != 0;
        if (is_single)
            data->start = record + sizeof *head - head[1];
        if (head[0] == 0 || (size_t)(end - data->start) > UNIT_SIZE_MAX ||
            !is_readable(is_single ? data->start : record, end))
            break;
        data->end = end;
        struct cfi_entry entry;
        if (eh_frame_read(data, (uintptr_t)record, &entry)) {
            unit->code_start = MIN(unit->code_start, entry.start);
            code_end = MAX(code_end, entry.start + entry.size);
        }
    }
    return code_end;
}

void generated_add(const void *records, void *note, bool is_to_be_read) {
    for (size_t i = 0; records && i < UNITS_MAX; i++) {
        struct unit *unit = &units[i];
        const void *vacant = NULL;
        if (unit->records || !atomic_compare_exchange_strong(&unit->records, &vacant, records))
            continue;
        for (size_t used = units_used; used <= i;)
            atomic_compare_exchange_weak(&units_used, &used, i + 1);
        unit->note = note;
        unit->code_end = is_to_be_read ? measure(unit, records) : 0;
        return;
    }
}

void *generated_remove(const void *records) {
    for (struct unit *unit = units; records && unit < units + units_used; unit++) {
        if (unit->records != records)
            continue;
        unit->code_end = 0;
        await_readers(&readers);
        void *note = unit->note;
        unit->records = NULL;
        return note;
    }
    return NULL;
}

void generated_after_fork(void) {
    if (readers != 0)
        readers = 0;
}

static bool may_cover(const struct unit *unit, uintptr_t address) {
    return address < unit->code_end && address >= unit->code_start;
}

union rule generated_find_rule(uintptr_t address, struct cfi_span *span, uint32_t *work) {
    union rule rule = {.kind = RULE_NONE};
    for (size_t i = units_used; i-- > 0 && rule.kind == RULE_NONE && *work < WORK_MAX;) {
        const struct unit *unit = &units[i];
        *work += 1;
        if (!may_cover(unit, address))
            continue;
        readers++;
        /* A program that never throws can free the records unannounced, and come to no harm. */
        if (may_cover(unit, address) && is_readable(unit->data.start, unit->data.end))
            rule = cfi_find_rule(&unit->data, address, span);
        *work += WORK_OF_A_READING + (unit->data.end - unit->data.start);
        readers--;
    }
    /* libunwind could not finish such a stack, as it knows nothing of these records. */
    return rule.kind == RULE_COMPLEX ? (union rule){.kind = RULE_NONE} : rule;
}
