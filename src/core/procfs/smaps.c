#include "core/procfs/smaps.h"

#include <errno.h>

#include "base/array.h"
#include "base/file.h"

#define SMAPS_SIZE_MAX (128 * MIB)

static int add_region(struct smaps *smaps, struct maps_line line) {
    if (ARRAY_RESERVE(smaps->regions, smaps->capacity, smaps->count + 1) < 0 || !smaps->regions)
        return -ENOMEM;
    /* The file is read in parts, and a mapping that has grown meanwhile is listed again. */
    while (smaps->count > 0 && smaps->regions[smaps->count - 1].line.end > line.start)
        smaps->count--;
    smaps->regions[smaps->count++] = (struct region){line};
    return 0;
}

static int parse_line(struct smaps *smaps, const char *text) {
    struct region *last = smaps->count > 0 ? &smaps->regions[smaps->count - 1] : NULL;
    const char *resident = startswith(text, "Rss:");
    struct maps_line line;
    if (last && resident)
        last->resident = strtoull(resident, NULL, 10) * KIB;
    else if (last && startswith(text, "VmFlags:"))
        last->is_unreserved = strstr(text, " nr ") != NULL;
    else if (maps_line_parse(text, strlen(text), &line))
        return add_region(smaps, line);
    return 0;
}

int smaps_read(struct error *error, struct smaps *smaps) {
    int r = file_read("/proc/thread-self/smaps", SMAPS_SIZE_MAX, &smaps->text);
    for (char *rest = smaps->text.data, *line; r == 0 && (line = strsep(&rest, "\n"));)
        r = parse_line(smaps, line);
    if (r < 0)
        return error_set(error, r == -ENOMEM ? r : -ENOTSUP, "cannot read smaps in /proc: %s",
                         errno_text(r));
    return 0;
}

void smaps_done(struct smaps *smaps) {
    buffer_done(&smaps->text);
    free(smaps->regions);
    *smaps = (struct smaps){0};
}

bool region_is_shared_anonymous(const struct region *region) {
    const char *path = region->line.path;
    return startswith(path, "/dev/zero") || startswith(path, "/SYSV") ||
           startswith(path, "/memfd:") || startswith(path, "[anon_shmem:");
}
