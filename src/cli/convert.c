/* The commands that take profiles: convert, top and diff. */
#include "base/clock.h"
#include "cli/commands.h"
#include "cli/input.h"
#include "cli/output.h"
#include "cli/report.h"
#include "lib/profile/combine.h"

/* The ratio of two durations beyond which their difference misleads. */
#define UNLIKE_LENGTHS 1.1

/* The sum of the inputs; with none, standard input. */
static int load(const struct options *options, char *const *inputs, size_t count,
                struct profile **sum) {
    int status = count == 0 ? input_add("-", options, sum) : EXIT_SUCCESS;
    for (size_t i = 0; status == EXIT_SUCCESS && i < count; i++)
        status = input_add(inputs[i], options, sum);
    return status == EXIT_SUCCESS ? input_shape(options, sum) : status;
}

/* For a format that has no place for comments. */
static void report_warnings(const struct profile *profile) {
    for (size_t i = 0; i < profile->comment_count; i++) {
        const char *comment = profile_text(profile, profile->comments[i]);
        if (startswith(comment, COMMENT_WARNING))
            report("%s", comment);
    }
}

int command_convert(const struct options *options) {
    _cleanup_(profile_freep) struct profile *profile = NULL;
    const struct format *format = options_format(options, ".pb.gz");
    int status = output_check(options->output, format);
    if (status == EXIT_SUCCESS)
        status = load(options, options->operands, options->operand_count, &profile);
    if (status != EXIT_SUCCESS)
        return status;
    if (streq(format->name, "folded"))
        report_warnings(profile);
    return output_write(options->output, format, profile);
}

int command_top(const struct options *options) {
    _cleanup_(profile_freep) struct profile *profile = NULL;
    int status = load(options, options->operands, options->operand_count, &profile);
    if (status != EXIT_SUCCESS)
        return status;
    _cleanup_(buffer_done) struct buffer table = {0};
    struct error error = {0};
    int r = top_write_rows(profile, options->rows > 0 ? options->rows : SIZE_MAX, &error, &table);
    return r < 0 ? report_failure(NULL, &error, r) : output_write_bytes(NULL, &table);
}

static int warn_of_lengths(const struct profile *before, const struct profile *after,
                           struct profile *change) {
    double first = (double)before->duration_ns / NS_PER_S,
           second = (double)after->duration_ns / NS_PER_S;
    if (MIN(first, second) > 0 && MAX(first, second) > UNLIKE_LENGTHS * MIN(first, second))
        profile_comment(
            change,
            "Warning: this is %.1f s minus %.1f s, unscaled, so steady work shows as a change; "
            "the viewer's Compare scales them",
            second, first);
    return profile_status(change);
}

int command_diff(const struct options *options) {
    _cleanup_(profile_freep) struct profile *before = NULL, *after = NULL, *change = NULL;
    const struct format *format = options_format(options, ".txt");
    int status = output_check(options->output, format);
    if (status == EXIT_SUCCESS)
        status = load(options, &options->operands[0], 1, &before);
    if (status == EXIT_SUCCESS)
        status = load(options, &options->operands[1], 1, &after);
    if (status != EXIT_SUCCESS)
        return status;
    struct error error = {0};
    int r = profile_diff(before, after, &error, &change);
    if (r == 0)
        r = warn_of_lengths(before, after, change);
    return r < 0 ? report_failure(NULL, &error, r) : output_write(options->output, format, change);
}
