#include "cli/input.h"

#include <sys/auxv.h>

#include "base/file.h"
#include "cli/fetch.h"
#include "cli/report.h"
#include "lib/profile/combine.h"
#include "lib/symbol/symbolize.h"

static int read_bytes(const char *input, const struct options *options, struct error *error,
                      struct buffer *out) {
    size_t limit = options->size_factor * FORMAT_INPUT_LIMIT;
    if (is_url(input))
        return fetch(input, "/profile/cpu", &options->when, limit, error, out);
    if (when_is_in_history(&options->when))
        return error_set(error, -EINVAL,
                         "--last, --from and --to read the history of a running program, and so "
                         "need its URL.");
    bool is_stdin = streq(input, "-");
    if (is_stdin && isatty(STDIN_FILENO))
        return error_set(error, -EINVAL, "It is a terminal. Name a file or a URL, or use a pipe.");
    int r = is_stdin ? fd_read_all(STDIN_FILENO, limit, out) : file_read(input, limit, out);
    if (r == -ENOENT && strchr(input, ':'))
        return error_set(error, r, "%s. A URL must start with http://.", errno_text(r));
    /* An input past the limit goes on to format_read_large(), which has the sentence for it. */
    return r == -EFBIG ? 0 : r;
}

int input_add(const char *input, const struct options *options, struct profile **sum) {
    _cleanup_(buffer_done) struct buffer name = {0}, bytes = {0};
    _cleanup_(profile_freep) struct profile *profile = NULL;
    struct error error = {0};
    if (is_url(input))
        url_append_public(&name, input);
    else
        buffer_puts(&name, streq(input, "-") ? "standard input" : input);

    progress("Reading %s", buffer_text(&name));
    int r = read_bytes(input, options, &error, &bytes);
    if (r == 0)
        r = format_read_large(bytes.data, bytes.size, options->size_factor, &error, &profile);
    if (r == -EFBIG && options->size_factor == 1)
        error_format(&error, "%s Use --large to raise it.", error.message);
    if (r == 0 && *sum)
        r = profile_merge(*sum, profile, NULL, 0, &error);
    else if (r == 0)
        *sum = TAKE_PTR(profile);
    return r < 0 ? report_failure(buffer_text(&name), &error, r) : EXIT_SUCCESS;
}

/* The vdso has no file, so this process's own stands in for it, if their build ids are the same. */
static struct symbol_module own_vdso(const struct mapping *mapping, const char *build_id) {
    uint64_t header = getauxval(AT_SYSINFO_EHDR);
    return (struct symbol_module){.path = "[vdso]",
                                  .build_id = build_id,
                                  .start = header,
                                  .limit = header + mapping->limit - mapping->start,
                                  .bias = header,
                                  .header = header};
}

/* Names come from this machine's files. */
static int name_from_files(struct profile *profile, bool needs_build_id, struct error *error) {
    _cleanup_(freep) struct symbol_module *modules =
        calloc(profile->mapping_count + 1, sizeof *modules);
    if (!modules)
        return -ENOMEM;
    struct symbol_scope scope = {.modules = modules, .open_paths = true};
    bool has_vdso = false;
    for (size_t i = 0; i < profile->mapping_count; i++) {
        const struct mapping *mapping = &profile->mappings[i];
        const char *path = profile_text(profile, mapping->path);
        const char *build_id = profile_text(profile, mapping->build_id);
        if (build_id[0] && streq(path, "[vdso]") && !has_vdso && getauxval(AT_SYSINFO_EHDR)) {
            modules[scope.module_count++] = own_vdso(mapping, build_id);
            has_vdso = true;
        } else if (!build_id[0] && needs_build_id) {
            /* As a module that is not loaded, it is checked, where a bare path would be trusted. */
            modules[scope.module_count++] =
                (struct symbol_module){path, "", mapping->start, mapping->limit, mapping->offset};
        }
    }
    progress("Looking for names");
    return symbolize(profile, &scope, error);
}

struct naming {
    bool must_be_proven, of_allocations;
};

static int add_names(const void *context, struct error *error, struct profile **profile) {
    const struct naming *naming = context;
    int r = name_from_files(*profile, naming->must_be_proven, error);
    return r == 0 && naming->of_allocations ? profile_strip_operator_new(profile, error) : r;
}

int input_shape_evidence(const struct shape *shape, bool of_allocations, struct error *error,
                         struct profile **profile) {
    return shape_apply(shape, add_names, &(struct naming){true, of_allocations}, error, profile);
}

int input_shape_recording(const struct options *options, bool of_allocations,
                          struct profile **profile) {
    struct error error = {0};
    struct naming naming = {.of_allocations = of_allocations};
    int r = shape_apply(&options->shape, add_names, &naming, &error, profile);
    return r < 0 ? report_failure(NULL, &error, r) : EXIT_SUCCESS;
}

int input_shape(const struct options *options, struct profile **profile) {
    return input_shape_recording(options, false, profile);
}
