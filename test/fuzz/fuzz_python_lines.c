/* The input is a line table, which is read as each version's. */
#include "fuzz.h"
#include "preload/python/layout.h"
#include "preload/python/lines.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    _cleanup_(freep) uint8_t *other = malloc(size + 1);
    for (unsigned minor = PYTHON_MINOR_FIRST; minor <= PYTHON_MINOR_LAST; minor++) {
        for (size_t offset = 0; offset < 100000; offset = 2 * offset + 2) {
            struct found_line found = python_find_line(minor, data, size, 10, offset);
            REQUIRE(found.bytes_used <= size);
            /* The cache of frames relies on these. */
            REQUIRE(python_find_line(minor, data, found.bytes_used, 10, offset).line == found.line);
            for (size_t i = 0; i < size; i++)
                other[i] = i < found.bytes_used ? data[i] : ~data[i];
            REQUIRE(python_find_line(minor, other, size, 10, offset).line == found.line);
        }
    }
    return 0;
}
