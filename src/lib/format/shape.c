#include "lib/format/shape.h"

#include "base/number.h"
#include "lib/format/writer.h"
#include "lib/profile/allocator_frames.h"

void shape_done(struct shape *shape) {
    strip_rules_free(TAKE_PTR(shape->strip));
    filter_done(&shape->filter);
}

static int set_format(struct shape *shape, const char *value, struct error *error) {
    return format_by_name(value, error, &shape->format);
}

static int set_type(struct shape *shape, const char *value, struct error *error) {
    (void)error;
    shape->type = value;
    return 0;
}

static int set_only_type(struct shape *shape, const char *value, struct error *error) {
    shape->drops_other_types = value[0];
    return set_type(shape, value[0] ? value : NULL, error);
}

static int add_focus(struct shape *shape, const char *value, struct error *error) {
    return filter_add_pattern(&shape->filter, STRIP_FOCUS, value, error);
}

static int add_ignore(struct shape *shape, const char *value, struct error *error) {
    return filter_add_pattern(&shape->filter, STRIP_IGNORE, value, error);
}

static int add_label(struct shape *shape, const char *value, struct error *error) {
    return filter_add_label(&shape->filter, value, error);
}

static int set_limit(const char *name, const char *value, struct error *error, uint64_t *limit) {
    if (parse_u64(value, 2, UINT32_MAX, limit) < 0)
        return error_set(error, -EINVAL, "%s takes a whole number from 2 up, not \"%.64s\"", name,
                         value);
    return 0;
}

static int set_max_samples(struct shape *shape, const char *value, struct error *error) {
    return set_limit("max_samples", value, error, &shape->budget.samples);
}

static int set_max_bytes(struct shape *shape, const char *value, struct error *error) {
    return set_limit("max_bytes", value, error, &shape->budget.bytes);
}

static int add_strip(struct shape *shape, const char *value, struct error *error) {
    return strip_rules_add(&shape->strip, STRIP_FUNCTION, value, error);
}

static int add_strip_below(struct shape *shape, const char *value, struct error *error) {
    return strip_rules_add(&shape->strip, STRIP_BELOW, value, error);
}

static int add_strip_mapping(struct shape *shape, const char *value, struct error *error) {
    return strip_rules_add(&shape->strip, STRIP_MAPPING, value, error);
}

static int set_view(struct shape *shape, const char *value, struct error *error) {
    static const char *const names[] = {
        [VIEW_MIXED] = "mixed", [VIEW_PYTHON] = "python", [VIEW_NATIVE] = "native"};
    for (shape->view = 0; shape->view < ELEMENTSOF(names); shape->view++)
        if (streq(value, names[shape->view]))
            return 0;
    return error_set(error, -EINVAL, "frames takes mixed, python or native, not \"%.64s\"", value);
}

static int set_symbolize(struct shape *shape, const char *value, struct error *error) {
    bool symbolize;
    if (parse_switch(value, &symbolize) < 0)
        return error_set(error, -EINVAL, "symbolize takes 1 or 0 (or true, false), not \"%.64s\"",
                         value);
    shape->no_symbolize = !symbolize;
    return 0;
}

static int set_times(struct shape *shape, const char *value, struct error *error) {
    bool wanted;
    if (parse_switch(value, &wanted) < 0)
        return error_set(error, -EINVAL, "times takes 1 or 0 (or true, false), not \"%.64s\"",
                         value);
    shape->times = wanted ? TIMES_WANTED : TIMES_UNWANTED;
    return 0;
}

const struct shape_option shape_options[SHAPE_OPTIONS_MAX + 1] = {
    {"format", "format", "NAME",
     "pprof, svg, html, folded, mzfg, top, tree, legacy, jemalloc, speedscope", set_format,
     .letter = 'f', .is_format = true},
    {NULL, "type", "NAME", "show this sample type, such as alloc_space", set_type, .letter = 't'},
    {"frames", "frames", "KIND", "show these frames: mixed, python, native", set_view},
    {"strip", "strip", "REGEX", "drop the frames of matching functions", add_strip,
     .repeats = true},
    {"strip_below", "strip-below", "REGEX", "drop them with all that they call", add_strip_below,
     .repeats = true},
    {"strip_mapping", "strip-mapping", "TEXT", "drop the frames of files whose path contains TEXT",
     add_strip_mapping, .repeats = true},
    {"type", "only-type", "NAME", "keep this sample type alone", set_only_type},
    {"focus", "focus", "REGEX", "keep the stacks with a matching function", add_focus,
     .repeats = true},
    {"ignore", "ignore", "REGEX", "drop the stacks with a matching function", add_ignore,
     .repeats = true},
    {"label", "label", "KEY:VALUE", "keep the samples with this label", add_label, .repeats = true},
    {"max_samples", "max-samples", "N", "add up light calls until N samples are left",
     set_max_samples},
    {"max_bytes", "max-bytes", "N", "and until pprof takes N bytes, before gzip", set_max_bytes},
    {"symbolize", "no-symbolize", NULL, "do not look for missing names", set_symbolize,
     .flag_value = "0"},
    {"times", "no-times", NULL, "leave out the time of each sample", set_times, .flag_value = "0"},
};

bool shape_needs_names(const struct shape *shape) {
    if (shape->no_symbolize)
        return false;
    /* Patterns need names, even for a format that keeps none. */
    return !shape->format || shape->format->needs_names || shape->strip || shape->filter.rules;
}

bool shape_needs_times(const struct shape *shape) {
    if (shape->times != TIMES_AS_THEY_COME)
        return shape->times == TIMES_WANTED;
    return shape->format && shape->format->shows_times;
}

static int choose_type(struct profile *profile, const char *name, struct error *error) {
    _cleanup_(buffer_done) struct buffer names = {0};
    for (size_t i = 0; i < profile->type_count; i++) {
        const char *type = profile_text(profile, profile->types[i].type);
        if (streq(type, name)) {
            profile->default_type = profile->types[i].type;
            return 0;
        }
        buffer_printf(&names, "%s%.40s", i > 0 ? ", " : "", type);
    }
    return error_set(error, -EINVAL, "The profile has no sample type \"%s\". It has: %s.", name,
                     buffer_text(&names));
}

/* pprof, also within a page, shows the mixed view and still holds the plumbing.
 * Formats of addresses cannot hold Python frames, and so are always native. */
static bool keeps_plumbing(const struct format *format) {
    return format &&
           (!format->needs_names || format->write == pprof_write || format->write == html_write);
}

int shape_apply(const struct shape *shape, name_fn *add_names, const void *context,
                struct error *error, struct profile **profile) {
    int r = profile_status(*profile);
    if (shape->times == TIMES_UNWANTED)
        profile_drop_moments(*profile);
    if (r == 0 && shape->type)
        r = choose_type(*profile, shape->type, error);
    /* The formats of addresses have fixed columns. */
    if (r == 0 && shape->drops_other_types && (!shape->format || shape->format->needs_names))
        r = profile_keep_default_type(profile);
    if (r == 0 && shape->view != VIEW_MIXED)
        r = profile_reduce_to_view(profile, shape->view);
    if (r == 0 && shape_needs_names(shape))
        r = add_names(context, error, profile);
    r = r ?: profile_filter(profile, &shape->filter, error);
    r = r ?: profile_strip_allocator(profile, error) ?: profile_strip(profile, shape->strip, error);
    /* Last, since names tell what is plumbing. */
    if (r == 0 && shape->view == VIEW_MIXED && !keeps_plumbing(shape->format))
        r = profile_reduce_to_view(profile, shape->view);
    return r ?: profile_status(*profile) ?: profile_fit_budget(profile, shape->budget, error);
}
