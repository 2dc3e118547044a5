#include "core/procfs/pagemap.h"

#include <fcntl.h>
#include <unistd.h>

int pagemap_open(void) {
    return open("/proc/thread-self/pagemap", O_RDONLY | O_CLOEXEC);
}

size_t pagemap_resident(int pagemap, struct address_range range) {
    size_t page = getpagesize(), pages = 0;
    uint64_t entries[4 * KIB];
    for (uintptr_t at = range.start / page, limit = (range.end + page - 1) / page; at < limit;) {
        size_t wanted = MIN(limit - at, ELEMENTSOF(entries)) * sizeof *entries;
        ssize_t size = pread(pagemap, entries, wanted, (off_t)(at * sizeof *entries));
        if (size <= 0)
            break;
        for (size_t i = 0; i < size / sizeof *entries; i++, at++)
            pages += entries[i] >> 63;
    }
    return pages * page;
}
