#include "cli/spool.h"

#include <dirent.h>
#include <fcntl.h>
#include <ftw.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/file.h"
#include "cli/report.h"
#include "lib/format/format.h"
#include "lib/profile/combine.h"
#include "lib/profile/remarks.h"
#include "lib/symbol/symbolize.h"

int spool_init(struct spool *spool) {
    const char *base = getenv("TMPDIR");
    base = base && base[0] ? base : P_tmpdir;
    /* Absolute, since the program may change its directory. */
    _cleanup_(freep) char *absolute = realpath(base, NULL);
    snprintf(spool->outer, sizeof spool->outer, "%s/profhttp-run.XXXXXX",
             absolute ? absolute : base);
    if (!mkdtemp(spool->outer)) {
        report("Cannot make a folder in %s: %s. Set TMPDIR to another.", base, errno_text(errno));
        return EXIT_FAILURE;
    }
    uint64_t secret[2];
    random_bytes(secret, sizeof secret);
    snprintf(spool->inner, sizeof spool->inner, "%s/%016" PRIx64 "%016" PRIx64 "/", spool->outer,
             secret[0], secret[1]);
    /* Not sticky: a process that changes its user must still replace its own file. */
    if (mkdir(spool->inner, 0700) < 0 || chmod(spool->inner, 0733) < 0 ||
        chmod(spool->outer, 0711) < 0 || setenv("PROFHTTP_OUTPUT", spool->inner, true) < 0) {
        report_failure(spool->inner, NULL, -errno);
        spool_remove(spool);
        return EXIT_FAILURE;
    }
    return EXIT_SUCCESS;
}

/* A perf map holds for one process, so its names must go in before the merge. */
static int name_from_perf_map(struct profile *profile, const char *file_name, struct error *error) {
    struct symbol_scope scope = {.open_paths = true, .perf_map_pid = strtol(file_name, NULL, 10)};
    char path[PATH_MAX];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", scope.perf_map_pid);
    return access(path, R_OK) == 0 ? symbolize(profile, &scope, error) : 0;
}

static int read_file(const struct spool *spool, const char *name, struct error *error,
                     struct profile **out) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s%s", spool->inner, name);
    /* The process that wrote this piece may have fewer rights than we do. */
    _cleanup_(closep) int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    _cleanup_(buffer_done) struct buffer bytes = {0};
    int r = fd < 0 ? -errno : fd_read_all(fd, FORMAT_INPUT_LIMIT, &bytes);
    return r < 0 ? r : format_read(bytes.data, bytes.size, error, out);
}

static int is_finished(const struct dirent *entry) {
    return entry->d_name[0] != '.';
}

int spool_collect(struct spool *spool, bool name_jit_frames, struct profile **sum, size_t *count) {
    /* Processes that live on can no longer reach the folder under its new name. */
    char closed[PATH_MAX];
    snprintf(closed, sizeof closed, "%s/profiles/", spool->outer);
    if (chmod(spool->outer, 0700) == 0 && rename(spool->inner, closed) == 0)
        memcpy(spool->inner, closed, sizeof closed);

    *sum = profile_new();
    _cleanup_(freep) struct dirent **entries = NULL;
    /* By pid, so that the program itself comes first, and with it its executable. */
    int total = *sum ? scandir(spool->inner, &entries, is_finished, versionsort) : -1;
    if (total < 0)
        return report_failure(spool->inner, NULL, -errno);
    _cleanup_(remarks_done) struct remarks remarks = {0};
    for (int i = 0; i < total; free(entries[i++])) {
        const char *name = entries[i]->d_name;
        _cleanup_(profile_freep) struct profile *profile = NULL;
        struct error error = {0};
        progress("Merging: %d of %d processes", i + 1, total);
        int r = read_file(spool, name, &error, &profile);
        if (r == 0 && name_jit_frames)
            r = name_from_perf_map(profile, name, &error);
        if (r == 0) {
            remarks_take(&remarks, profile, (pid_t)strtol(name, NULL, 10));
            r = profile_merge(*sum, profile, NULL, 0, &error);
        }
        if (r == 0) {
            ++*count;
            continue;
        }
        report("Leaving out %s: %s", name, error_message(&error, r));
        profile_comment(*sum, "Warning: the profile of process %.*s is missing: %s",
                        (int)strcspn(name, "."), name, error_message(&error, r));
    }
    remarks_write(&remarks, *sum);
    return profile_status(*sum) < 0 ? report_failure(NULL, NULL, -ENOMEM) : EXIT_SUCCESS;
}

static int remove_entry(const char *path, __attribute__((unused)) const struct stat *status,
                        __attribute__((unused)) int type,
                        __attribute__((unused)) struct FTW *walk) {
    remove(path);
    return 0;
}

void spool_remove(const struct spool *spool) {
    nftw(spool->outer, remove_entry, 8, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}
