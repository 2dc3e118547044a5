/* One line of /proc/PID/maps or smaps, from the kernel or from the end of a profile.
 * Safe anywhere. */
#pragma once

#include "base/macro.h"

struct maps_line {
    uint64_t start, end, offset;
    uint64_t inode; /* 0 if no file is mapped */
    bool readable, writable, executable, shared;

    /* Points into the text, and has no NUL of its own. Empty for anonymous memory. */
    const char *path;
    size_t path_size;
};

/* Reads "start-end permissions offset device inode path" from a line without its newline. False if
 * the line starts no mapping. Profiles may write 0x before a number, and may leave out all that
 * follows the offset. */
bool maps_line_parse(const char *text, size_t size, struct maps_line *line);
