/* From the offset of an instruction to its line, by a code object's table. Safe anywhere, with any
 * bytes for a table. */
#pragma once

#include "base/macro.h"

struct found_line {
    uint32_t line;       /* 0 if the table does not reach the offset */
    uint32_t bytes_used; /* the line depends on this much of the table alone */
};

/* The offset is in bytes. An instruction that has no line gets that of the one before. */
struct found_line python_find_line(unsigned minor, const uint8_t *table, size_t size,
                                   uint32_t first_line, size_t offset);
