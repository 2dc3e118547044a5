/* profhttp history: the series of CPU and memory that a running program has kept. */
#include "cli/commands.h"
#include "cli/fetch.h"
#include "cli/output.h"
#include "cli/report.h"

int command_history(const struct options *options) {
    const char *url = options->operands[0];
    if (!is_url(url)) {
        report("history needs a URL that starts with http://. 'profhttp list' shows the URLs of "
               "profiled programs.");
        return EXIT_USAGE;
    }
    _cleanup_(buffer_done) struct buffer name = {0}, json = {0};
    struct error error = {0};
    url_append_public(&name, url);
    int r = fetch(url, "/history", &options->when, FORMAT_INPUT_LIMIT, &error, &json);
    if (r == 0 && (json.size > FORMAT_INPUT_LIMIT || buffer_text(&json)[0] != '{'))
        r = error_set(&error, -EINVAL,
                      "The answer is not that of /history. Give the URL with no path, or with that "
                      "one.");
    return r < 0 ? report_failure(buffer_text(&name), &error, r) : output_write_bytes(NULL, &json);
}
