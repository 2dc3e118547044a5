#include "cli/options.h"

#include <getopt.h>
#include <stdio.h>

#include "base/number.h"
#include "cli/report.h"

#define DEFAULT_ROWS 30
#define LARGE_FACTOR 16
#define SECONDS_LIMIT 3600

/* Keys below 128 are also the option's letter. */
enum {
    KEY_STRIP = 128,
    KEY_STRIP_BELOW,
    KEY_STRIP_MAPPING,
    KEY_NO_SYMBOLIZE,
    KEY_LARGE,
    KEY_SETTING,
};

static const struct option_spec {
    const char *name, *argument;
    int key;
    unsigned groups;
    const char *help;
    const char *variable; /* the setting that takes the argument */
} specs[] = {
    {"output", "FILE", 'o', GROUP_OUTPUT, "write to FILE, in the format of its ending"},
    {"format", "NAME", 'f', GROUP_OUTPUT, "pprof, svg, html, folded, mzfg, top, legacy, jemalloc"},
    {"rows", "N", 'n', GROUP_ROWS, "show N functions (default 30; 0 for all)"},
    {"seconds", "N", 's', GROUP_INPUT, "capture from a URL for N seconds"},
    {"large", NULL, KEY_LARGE, GROUP_INPUT, "take inputs of 16 times the usual limit"},
    {"type", "NAME", 't', GROUP_SHAPE, "show this sample type, such as alloc_space"},
    {"strip", "REGEX", KEY_STRIP, GROUP_SHAPE, "drop the frames of matching functions"},
    {"strip-below", "REGEX", KEY_STRIP_BELOW, GROUP_SHAPE, "drop them with all that they call"},
    {"strip-mapping", "TEXT", KEY_STRIP_MAPPING, GROUP_SHAPE,
     "drop the frames of files whose path contains TEXT"},
    {"no-symbolize", NULL, KEY_NO_SYMBOLIZE, GROUP_SHAPE, "do not look for missing names"},
    {"port", "PORT", 'p', GROUP_SETTINGS, "listen here (default 6060; 0 for any, off for none)",
     "PROFHTTP_PORT"},
    {"bind", "ADDRESS", KEY_SETTING, GROUP_SETTINGS, "listen on this address (default 127.0.0.1)",
     "PROFHTTP_BIND"},
    {"token-file", "FILE", KEY_SETTING, GROUP_SETTINGS,
     "require the token in FILE of every request", "PROFHTTP_TOKEN_FILE"},
    {"address-file", "FILE", KEY_SETTING, GROUP_SETTINGS, "write the server's URL to FILE",
     "PROFHTTP_ADDRESS_FILE"},
    {"mode", "MODE", 'm', GROUP_SETTINGS, "record cpu (default), wall or object", "PROFHTTP_MODE"},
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
    {"log", "LEVEL", KEY_SETTING, GROUP_SETTINGS, "off, error, info (default) or debug",
     "PROFHTTP_LOG"},
    {"all", NULL, 'a', GROUP_LIST, "list the processes of every user"},
    {"quiet", NULL, 'q', GROUP_SHAPE, "show no progress"},
    {"help", NULL, 'h', ~0U, "show this help"},
};

static void print_help(const struct command *command) {
    printf("Usage: profhttp %s [OPTION]... %s\n%s.\n\n%s\n\n", command->name, command->operands,
           command->summary, command->details);
    for (const struct option_spec *spec = specs; spec < specs + ELEMENTSOF(specs); spec++) {
        if (!(spec->groups & command->groups))
            continue;
        char letter[4] = "", name[40];
        if (spec->key < KEY_STRIP)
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

static int apply(const struct option_spec *spec, const char *argument, struct error *error,
                 struct options *options) {
    switch (spec->key) {
    case 'o':
        options->output = argument;
        return argument[0] ? 0 : error_set(error, -EINVAL, "--output needs a file name.");
    case 'f':
        return format_by_name(argument, error, &options->format);
    case 'n':
        return take_number(spec, argument, 0, INT32_MAX, error, &options->rows);
    case 's':
        return take_number(spec, argument, 1, SECONDS_LIMIT, error, &options->seconds);
    case 't':
        options->type = argument;
        return 0;
    case KEY_STRIP:
        return strip_rules_add(&options->strip, STRIP_FUNCTION, argument, error);
    case KEY_STRIP_BELOW:
        return strip_rules_add(&options->strip, STRIP_BELOW, argument, error);
    case KEY_STRIP_MAPPING:
        return strip_rules_add(&options->strip, STRIP_MAPPING, argument, error);
    case KEY_NO_SYMBOLIZE:
        options->no_symbolize = true;
        return 0;
    case KEY_LARGE:
        options->size_factor = LARGE_FACTOR;
        return 0;
    case 'a':
        options->all_users = true;
        return 0;
    case 'q':
        progress_disable();
        return 0;
    default:
        return setenv(spec->variable, argument, true) < 0 ? -errno : 0;
    }
}

/* getopt_long() returns a letter, or this plus the option's position in the table. */
#define LONG_BASE 256

static const struct option_spec *spec_of(int found) {
    for (size_t i = 0; i < ELEMENTSOF(specs); i++)
        if (found == specs[i].key || found == LONG_BASE + (int)i)
            return &specs[i];
    return NULL;
}

static void describe_to_getopt(unsigned groups, char *letters, struct option *longs) {
    letters = stpcpy(letters, groups & GROUP_SETTINGS ? "+:" : ":");
    for (size_t i = 0; i < ELEMENTSOF(specs); i++) {
        if (!(specs[i].groups & groups))
            continue;
        *longs++ = (struct option){specs[i].name, specs[i].argument != NULL, NULL, LONG_BASE + i};
        if (specs[i].key < KEY_STRIP)
            letters += sprintf(letters, specs[i].argument ? "%c:" : "%c", specs[i].key);
    }
}

int options_parse(const struct command *command, int argc, char **argv, struct error *error,
                  struct options *options) {
    char letters[2 * ELEMENTSOF(specs) + 3];
    struct option longs[ELEMENTSOF(specs) + 1] = {0};
    describe_to_getopt(command->groups, letters, longs);
    options->rows = DEFAULT_ROWS;
    options->size_factor = 1;
    for (int found; (found = getopt_long(argc, argv, letters, longs, NULL)) != -1;) {
        const struct option_spec *spec = spec_of(found);
        if (found == ':')
            return error_set(error, -EINVAL, "%s needs a value.", argv[optind - 1]);
        if (!spec && optopt > 0 && optopt < LONG_BASE)
            return error_set(error, -EINVAL, "There is no option -%c.", optopt);
        if (!spec)
            return error_set(error, -EINVAL, "There is no option %s.", argv[optind - 1]);
        if (spec->key == 'h') {
            print_help(command);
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
    if (!options->format && options->output && !streq(options->output, "-"))
        options->format = format_by_path(options->output);
    return 0;
}

void options_done(struct options *options) {
    strip_rules_free(options->strip);
}
