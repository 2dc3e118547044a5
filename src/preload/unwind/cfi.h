/* The unwind rule for one address, from .eh_frame_hdr and .eh_frame. Safe in a signal handler. */
#pragma once

#include <dlfcn.h>

#include "base/macro.h"

enum rule_kind {
    RULE_NONE,        /* no unwind data covers the address */
    RULE_SP,          /* CFA = sp + cfa_offset */
    RULE_FP,          /* CFA = fp + cfa_offset */
    RULE_FP_INDIRECT, /* CFA = *(fp + cfa_offset), in a function that realigns its stack */
    RULE_SIGNAL,      /* the kernel's signal frame */
    RULE_END,         /* the thread's entry point */
    RULE_COMPLEX,     /* anything else: a job for libunwind */
};

enum saved_kind {
    SAVED_NOT,    /* the register still holds the caller's value */
    SAVED_AT_CFA, /* at CFA + 8 * slot */
    SAVED_AT_FP,  /* at fp + 8 * slot */
    SAVED_LOST,
};

/* One word, so that the cache can hold it without a lock. */
union rule {
    struct {
        uint64_t kind : 4;
        uint64_t fp_saved : 2;
        uint64_t return_saved : 2;
        int64_t cfa_offset : 24;
        int64_t fp_slot : 16;
        int64_t return_slot : 16;
    };
    uint64_t word;
};

/* A loaded object, or the unwind data of generated code. Nothing outside start to end is read. */
struct cfi_object {
    const uint8_t *start, *end;
    const uint8_t *eh_frame_hdr;
    const uint8_t *records; /* the first of them, where there is no header */
};

/* For a main program with gaps between its segments, the loader reports the one segment. So this
 * may move found on to the segment that has the unwind data. */
static inline struct cfi_object cfi_object_of(struct dl_find_object *found) {
    void *header = found->dlfo_eh_frame;
    if (header && (header < found->dlfo_map_start || header >= found->dlfo_map_end))
        _dl_find_object(header, found);
    return (struct cfi_object){found->dlfo_map_start, found->dlfo_map_end, header};
}

struct cfi_span {
    uintptr_t start, end;
};

/* *span gets code around the address, all of which has that rule. */
union rule cfi_find_rule(const struct cfi_object *object, uintptr_t address, struct cfi_span *span);

/* The start of the unwind entry that covers the address, or 0. */
uintptr_t cfi_function_start(const struct cfi_object *object, uintptr_t address);
