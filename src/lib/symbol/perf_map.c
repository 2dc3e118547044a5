#include "lib/symbol/perf_map.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/number.h"

#define MAP_MAX (256 * MIB) /* of a longer map, the end is read: it has the current entries */
#define NAME_SIZE_MAX KIB
#define STAT_START_TIME 22

/* In seconds since 1970, or 0. */
static int64_t process_start_time(pid_t pid) {
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/stat", (int)pid);
    _cleanup_(buffer_done) struct buffer text = {0};
    if (file_read(path, 4 * KIB, &text) < 0)
        return 0;
    const char *at = strrchr(buffer_text(&text), ')');
    for (int field = 2; at && field < STAT_START_TIME; field++)
        at = strchr(at + 1, ' ');
    uint64_t ticks;
    if (!at++ || scan_u64(&at, text.data + text.size, 10, &ticks) < 0)
        return 0;
    int64_t boot = (clock_ns(CLOCK_REALTIME) - clock_ns(CLOCK_BOOTTIME)) / NS_PER_S;
    return boot + (int64_t)(ticks / sysconf(_SC_CLK_TCK));
}

static const char *refusal(const struct stat *status, pid_t pid) {
    if (!S_ISREG(status->st_mode))
        return "it is not a regular file";
    if (status->st_uid != geteuid() && status->st_uid != 0)
        return "it belongs to another user";
    if (status->st_mtime + 1 < process_start_time(pid))
        return "it is older than the process";
    return NULL;
}

static bool scan_field(const char **at, const char *end, uint64_t *value) {
    if (end - *at > 2 && memcmp(*at, "0x", 2) == 0)
        *at += 2;
    if (scan_u64(at, end, 16, value) < 0 || *at == end || **at != ' ')
        return false;
    while (*at < end && **at == ' ')
        ++*at;
    return *at < end;
}

/* "START SIZE name". Runtimes reuse addresses, so a later line overrides an earlier one. */
static int apply_line(const char *at, const char *end, const struct sites *sites, char **names) {
    uint64_t start, size;
    if (!scan_field(&at, end, &start) || !scan_field(&at, end, &size))
        return 0;
    FOREACH_SITE_IN(i, sites, start, size) {
        free(names[i]);
        names[i] = strndup(at, MIN((size_t)(end - at), NAME_SIZE_MAX));
        if (!names[i])
            return -ENOMEM;
    }
    return 0;
}

/* A last line without its end is still being written, and is left out. */
static int read_map(int fd, off_t size, const struct sites *sites, char **names) {
    char block[64 * KIB];
    off_t offset = size > (off_t)MAP_MAX ? size - (off_t)MAP_MAX : 0;
    bool within_line = offset > 0;
    while (offset < size) {
        if (is_cancelled(sites->scope))
            return -ECANCELED;
        ssize_t filled = pread(fd, block, sizeof block, offset);
        if (filled <= 0)
            break;
        const char *line = block;
        for (const char *end; (end = memchr(line, '\n', block + filled - line)); line = end + 1) {
            int r = within_line ? 0 : apply_line(line, end, sites, names);
            if (r < 0)
                return r;
            within_line = false;
        }
        within_line = line == block;
        offset += within_line ? filled : line - block;
    }
    return 0;
}

int perf_map_name_sites(pid_t pid, struct sites *sites) {
    char path[32];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", (int)pid);
    _cleanup_(closep) int fd =
        open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK | O_NOFOLLOW);
    if (fd < 0 && errno == ENOENT)
        return 0;
    struct stat status = {0};
    const char *problem;
    if (fd < 0 || fstat(fd, &status) < 0)
        problem = errno == ELOOP ? "it is a symbolic link" : errno_text(-errno);
    else
        problem = refusal(&status, pid);
    if (problem) {
        profile_comment(sites->profile, "No names from %s (%s).", path, problem);
        return 0;
    }

    _cleanup_(freep) char **names = calloc(sites->count, sizeof *names);
    if (!names)
        return -ENOMEM;
    int r = read_map(fd, status.st_size, sites, names);
    for (size_t i = 0; i < sites->count; i++) {
        /* No system name: if it equals the name, pprof cuts out whatever stands in brackets. */
        if (r == 0 && names[i] && names[i][0])
            site_name(sites, &sites->items[i],
                      &(struct function){.name = profile_string(sites->profile, names[i])});
        free(names[i]);
    }
    return r;
}
