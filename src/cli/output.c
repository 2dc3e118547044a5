#include "cli/output.h"

#include <fcntl.h>
#include <libgen.h>
#include <sys/stat.h>

#include "base/file.h"
#include "cli/report.h"

static bool is_stdout(const char *path) {
    return !path || streq(path, "-") || streq(path, "/dev/stdout");
}

static int report_unwritable(const char *path, int code) {
    report("Cannot write %s: %s.", is_stdout(path) ? "standard output" : path, errno_text(code));
    return EXIT_FAILURE;
}

int output_check(const char *path, const struct format *format) {
    if (is_stdout(path)) {
        if (!isatty(STDOUT_FILENO) || !streq(format->content_type, "application/octet-stream"))
            return EXIT_SUCCESS;
        report("The %s format is not for a terminal. Use -o FILE, or -f top for a table.",
               format->name);
        return EXIT_USAGE;
    }
    struct stat status;
    if (endswith(path, "/") || (stat(path, &status) == 0 && S_ISDIR(status.st_mode)))
        return report_unwritable(path, -EISDIR);
    if (stat(path, &status) == 0 && (S_ISBLK(status.st_mode) || S_ISSOCK(status.st_mode))) {
        report("Cannot write %s: %s.", path, file_error_text(-ENOTSUP));
        return EXIT_FAILURE;
    }
    _cleanup_(freep) char *copy = strdup(path);
    if (!copy || access(file_is_stream(path) ? path : dirname(copy), W_OK) < 0)
        return report_unwritable(path, -errno);
    return EXIT_SUCCESS;
}

int output_write_bytes(const char *path, const struct buffer *bytes) {
    int r;
    progress_clear();
    if (is_stdout(path)) {
        r = fd_write_all(STDOUT_FILENO, bytes->data, bytes->size);
    } else if (file_is_stream(path)) {
        _cleanup_(closep) int fd = open(path, O_WRONLY | O_APPEND | O_CLOEXEC | O_NOCTTY);
        r = fd < 0 ? -errno : fd_write_all(fd, bytes->data, bytes->size);
    } else {
        r = file_write_atomic(path, 0666, bytes->data, bytes->size);
    }
    return r < 0 ? report_unwritable(path, r) : EXIT_SUCCESS;
}

int output_write(const char *path, const struct format *format, const struct profile *profile) {
    _cleanup_(buffer_done) struct buffer bytes = {0};
    struct error error = {0};
    progress("Writing %s", format->name);
    int r = format->write(profile, &error, &bytes);
    return r < 0 ? report_failure(NULL, &error, r) : output_write_bytes(path, &bytes);
}
