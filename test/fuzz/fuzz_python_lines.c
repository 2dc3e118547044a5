/* The input is a line table, which is read as each version's. */
#include "fuzz.h"
#include "preload/python/layout.h"
#include "preload/python/lines.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    for (unsigned minor = PYTHON_MINOR_FIRST; minor <= PYTHON_MINOR_LAST; minor++) {
        for (size_t offset = 0; offset < 100000; offset = 2 * offset + 2) {
            struct found_line found = python_find_line(minor, data, size, 10, offset);
            REQUIRE(found.bytes_used <= size);
            /* The cache of frames relies on this. */
            REQUIRE(python_find_line(minor, data, found.bytes_used, 10, offset).line == found.line);
        }
    }
    return 0;
}
