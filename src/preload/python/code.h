/* From a code object and an instruction to a frame. Safe in a signal handler. */
#pragma once

#include "preload/interpreter/interpreter.h"
#include "preload/python/layout.h"

/* The fields of a code object that a frame is made from. */
struct python_code {
    union {
        struct {
            uintptr_t name, file, lines;
        };
        uintptr_t parts[3];
    };
    uint32_t first_line;
    int32_t first_traceable; /* the instructions before it set the frame up */
};

/* False unless a live code object is at the address. */
bool python_read_code(const struct python *python, struct memory *memory, uintptr_t address,
                      struct python_code *out);

/* The offset is in bytes, and negative before the first instruction. 0 if a part is unreadable. */
uint64_t python_code_frame(const struct python *python, struct reading *reading,
                           const struct python_code *code, int64_t offset);
