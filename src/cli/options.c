#include "cli/options.h"

#include <getopt.h>
#include <stdio.h>

#include "base/number.h"
#include "base/time_text.h"
#include "cli/report.h"

#define DEFAULT_ROWS 30
#define LARGE_FACTOR 16
#define SECONDS_LIMIT 3600

/* An option's key is its letter, or one of these if it has none. */
enum {
    KEY_NO_LETTER = 128,
    KEY_LAST,
    KEY_FROM,
    KEY_TO,
    KEY_LARGE,
    KEY_PID,
    KEY_SETTING,
    KEY_SHAPE,
};

/* A row with no name marks the place of its group's rows from shape_options. */
static const struct option_spec {
    const char *name, *argument;
    int key;
    unsigned groups;
    const char *help;
    const char *variable; /* the setting that takes the argument */
    const struct shape_option *shape;
} own_specs[] = {
    {"pid", "N", KEY_PID, GROUP_POSTMORTEM, "take this process, not the latest"},
    {"mode", "MODE", 'm', GROUP_POSTMORTEM, "write one profile: cpu, heap, allocs or wall"},
    {"output", "FILE", 'o', GROUP_OUTPUT, "write to FILE, in the format of its ending"},
    {.groups = GROUP_OUTPUT},
    {"rows", "N", 'n', GROUP_ROWS, "show N functions (default 30; 0 for all)"},
    {"seconds", "N", 's', GROUP_INPUT, "capture from a URL for N seconds"},
    {"last", "DURATION", KEY_LAST, GROUP_INPUT | GROUP_HISTORY,
     "read this much of a URL's history: 90s, 15m"},
    {"from", "TIME", KEY_FROM, GROUP_INPUT | GROUP_HISTORY,
     "read it from TIME: Unix seconds or RFC 3339"},
    {"to", "TIME", KEY_TO, GROUP_INPUT | GROUP_HISTORY, "read it up to TIME (default now)"},
    {"large", NULL, KEY_LARGE, GROUP_INPUT, "take inputs of 16 times the usual limit"},
    {.groups = GROUP_SHAPE},
    {"port", "PORT", 'p', GROUP_SETTINGS, "listen here (default 6060; 0 for any, off for none)",
     "PROFHTTP_PORT"},
    {"bind", "ADDRESS", KEY_SETTING, GROUP_SETTINGS, "listen on this address (default 127.0.0.1)",
     "PROFHTTP_BIND"},
    {"token-file", "FILE", KEY_SETTING, GROUP_SETTINGS,
     "require the token in FILE of every request", "PROFHTTP_TOKEN_FILE"},
    {"address-file", "FILE", KEY_SETTING, GROUP_SETTINGS, "write the server's URL to FILE",
     "PROFHTTP_ADDRESS_FILE"},
    {"mode", "MODE", 'm', GROUP_SETTINGS, "cpu (default), wall, locks, object, heap or peak",
     "PROFHTTP_MODE"},
    {"interval", "N", 'i', GROUP_SETTINGS, "microseconds, or allocations, between samples",
     "PROFHTTP_INTERVAL"},
    {"signal", "SIGNAL", KEY_SETTING, GROUP_SETTINGS, "start and stop a capture on this signal",
     "PROFHTTP_SIGNAL"},
    {"heap", "STATE", KEY_SETTING, GROUP_SETTINGS, "heap sampling: on (default), inactive or off",
     "PROFHTTP_HEAP"},
    {"heap-sample-bytes", "N", KEY_SETTING, GROUP_SETTINGS, "mean bytes between heap samples",
     "PROFHTTP_HEAP_SAMPLE_BYTES"},
    {"children", "SWITCH", KEY_SETTING, GROUP_SETTINGS,
     "profile child processes: on (default), off", "PROFHTTP_CHILDREN"},
    {"dump-dir", "DIR", KEY_SETTING, GROUP_SETTINGS, "leave evidence in DIR if killed or crashed",
     "PROFHTTP_DUMP_DIR"},
    {"log", "LEVEL", KEY_SETTING, GROUP_SETTINGS, "off, error, info (default) or debug",
     "PROFHTTP_LOG"},
    {"all", NULL, 'a', GROUP_LIST, "list the processes of every user"},
    {"quiet", NULL, 'q', GROUP_SHAPE, "show no progress"},
    {"help", NULL, 'h', ~0U, "show this help"},
};

#define SPECS_MAX (ELEMENTSOF(own_specs) + SHAPE_OPTIONS_MAX)

/* The options of one command, in the order of its help. */
struct specs {
    struct option_spec items[SPECS_MAX];
    size_t count;
};

static void add_shape_specs(unsigned group, struct specs *specs) {
    for (const struct shape_option *option = shape_options; option->flag; option++) {
        unsigned its_group = option->is_format ? GROUP_OUTPUT : GROUP_SHAPE;
        int key = option->letter ? option->letter : KEY_SHAPE;
        if (its_group == group)
            specs->items[specs->count++] = (struct option_spec){
                option->flag, option->argument, key, group, option->help, .shape = option};
    }
}

static void list_specs(const struct command *command, struct specs *specs) {
    for (size_t i = 0; i < ELEMENTSOF(own_specs); i++) {
        const struct option_spec *spec = &own_specs[i];
        if (!(spec->groups & command->groups))
            continue;
        if (spec->name)
            specs->items[specs->count++] = *spec;
        else
            add_shape_specs(spec->groups, specs);
    }
}

static void print_help(const struct command *command, const struct specs *specs) {
    printf("Usage: profhttp %s [OPTION]... %s\n%s.\n\n%s\n\n", command->name, command->operands,
           command->summary, command->details);
    for (size_t i = 0; i < specs->count; i++) {
        const struct option_spec *spec = &specs->items[i];
        char letter[4] = "", name[40];
        if (spec->key < KEY_NO_LETTER)
            snprintf(letter, sizeof letter, "-%c,", spec->key);
        snprintf(name, sizeof name, "%s %s", spec->name, spec->argument ? spec->argument : "");
        printf("  %3s --%-20s %s\n", letter, name, spec->help);
    }
}

static int take_number(const struct option_spec *spec, const char *text, unsigned least,
                       unsigned most, struct error *error, uint64_t *value) {
    if (parse_u64(text, least, most, value) < 0)
        return error_set(error, -EINVAL, "--%s takes a whole number from %u to %u, not \"%s\".",
                         spec->name, least, most, text);
    return 0;
}

static int take_duration(const struct option_spec *spec, const char *text, struct error *error,
                         const char **value) {
    int64_t ns;
    if (parse_duration(text, &ns) < 0 || ns == 0)
        return error_set(error, -EINVAL,
                         "--%s takes a duration such as 90s, 15m or 2h, not \"%s\".", spec->name,
                         text);
    *value = text;
    return 0;
}

static int take_time(const struct option_spec *spec, const char *text, struct error *error,
                     const char **value) {
    int64_t ns;
    if (parse_time(text, &ns) < 0)
        return error_set(error, -EINVAL,
                         "--%s takes Unix seconds, or a time with its zone such as "
                         "2030-01-02T15:04:05Z, not \"%s\".",
                         spec->name, text);
    *value = text;
    return 0;
}

static int check_when(const struct when *when, struct error *error) {
    if (when->last && when->from)
        return error_set(error, -EINVAL, "Give --last or --from, not both.");
    if (when->seconds > 0 && when_is_in_history(when))
        return error_set(error, -EINVAL,
                         "--seconds starts a new capture, while --last, --from and --to read the "
                         "history. Give one or the other.");
    return 0;
}

static int apply(const struct option_spec *spec, const char *argument, struct error *error,
                 struct options *options) {
    if (spec->shape) {
        const char *value = spec->argument ? argument : spec->shape->flag_value;
        options->has_shape_option = true;
        return spec->shape->set(&options->shape, value, error);
    }
    if (spec->variable)
        return setenv(spec->variable, argument, true) < 0 ? -errno : 0;
    switch (spec->key) {
    case 'o':
        options->output = argument;
        return argument[0] ? 0 : error_set(error, -EINVAL, "--output needs a file name.");
    case 'n':
        return take_number(spec, argument, 0, INT32_MAX, error, &options->rows);
    case 's':
        return take_number(spec, argument, 1, SECONDS_LIMIT, error, &options->when.seconds);
    case KEY_LAST:
        return take_duration(spec, argument, error, &options->when.last);
    case KEY_FROM:
        return take_time(spec, argument, error, &options->when.from);
    case KEY_TO:
        return take_time(spec, argument, error, &options->when.to);
    case KEY_LARGE:
        options->size_factor = LARGE_FACTOR;
        return 0;
    case KEY_PID:
        return take_number(spec, argument, 1, INT32_MAX, error, &options->pid);
    case 'm':
        options->mode = argument;
        return 0;
    case 'a':
        options->all_users = true;
        return 0;
    case 'q':
        progress_disable();
        return 0;
    default:
        return -EINVAL;
    }
}

/* getopt_long() returns a letter, or this plus the option's position in the table. */
#define LONG_BASE 256

static const struct option_spec *find_spec(const struct specs *specs, int found) {
    for (size_t i = 0; i < specs->count; i++)
        if (found == specs->items[i].key || found == LONG_BASE + (int)i)
            return &specs->items[i];
    return NULL;
}

static void describe_to_getopt(const struct command *command, const struct specs *specs,
                               char *letters, struct option *longs) {
    /* "+" ends the options at the first operand; ":" has a missing value reported as ':'. */
    letters = stpcpy(letters, command->groups & GROUP_SETTINGS ? "+:" : ":");
    for (size_t i = 0; i < specs->count; i++) {
        const struct option_spec *spec = &specs->items[i];
        longs[i] = (struct option){spec->name, spec->argument != NULL, NULL, LONG_BASE + i};
        if (spec->key < KEY_NO_LETTER)
            letters += sprintf(letters, spec->argument ? "%c:" : "%c", spec->key);
    }
}

int options_parse(const struct command *command, int argc, char **argv, struct error *error,
                  struct options *options) {
    struct specs specs = {0};
    char letters[2 * SPECS_MAX + 3];
    struct option longs[SPECS_MAX + 1] = {0};
    list_specs(command, &specs);
    describe_to_getopt(command, &specs, letters, longs);
    options->rows = DEFAULT_ROWS;
    options->size_factor = 1;
    for (int found; (found = getopt_long(argc, argv, letters, longs, NULL)) != -1;) {
        const struct option_spec *spec = find_spec(&specs, found);
        if (found == ':')
            return error_set(error, -EINVAL, "%s needs a value.", argv[optind - 1]);
        if (!spec && optopt > 0 && optopt < LONG_BASE)
            return error_set(error, -EINVAL, "There is no option -%c.", optopt);
        if (!spec)
            return error_set(error, -EINVAL, "There is no option %s.", argv[optind - 1]);
        if (spec->key == 'h') {
            print_help(command, &specs);
            return 1;
        }
        int r = apply(spec, optarg, error, options);
        if (r < 0)
            return r;
    }

    options->operands = argv + optind;
    options->operand_count = argc - optind;
    if (options->operand_count < command->least_operands)
        return error_set(error, -EINVAL, "%s needs %s.", command->name, command->operands);
    if (options->operand_count > command->most_operands)
        return error_set(error, -EINVAL, "\"%s\" is one argument too many.",
                         options->operands[command->most_operands]);
    if (!options->shape.format && options->output && !streq(options->output, "-"))
        options->shape.format = format_by_path(options->output);
    return check_when(&options->when, error);
}

void options_done(struct options *options) {
    shape_done(&options->shape);
}

const struct format *options_format(const struct options *options, const char *default_ending) {
    return options->shape.format ? options->shape.format : format_by_path(default_ending);
}
