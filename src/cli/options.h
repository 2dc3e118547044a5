/* The command line: one table of options, which also yields each command's help. */
#pragma once

#include "lib/format/shape.h"

struct options {
    const char *output; /* NULL for none, "-" for standard output */
    struct shape
        shape; /* its format is NULL unless it was given or follows from the output's name */
    bool has_shape_option;
    uint64_t seconds; /* 0 leaves it to the URL */
    uint64_t rows;
    unsigned size_factor; /* for the limits on an input */
    bool all_users;

    char **operands; /* ends in NULL */
    size_t operand_count;
};

/* The sets of options that a command may take. */
enum option_group {
    GROUP_OUTPUT = 1 << 0,
    GROUP_SHAPE = 1 << 1,
    GROUP_INPUT = 1 << 2,
    GROUP_ROWS = 1 << 3,
    GROUP_SETTINGS = 1 << 4, /* these go into the environment, and end at the first operand */
    GROUP_LIST = 1 << 5,
};

struct command {
    const char *name, *operands, *summary, *details;
    unsigned groups;
    size_t least_operands, most_operands;
    int (*run)(const struct options *options); /* returns the exit status */
};

/* argv starts at the command's name. Returns 0 to go on, 1 after printing the help, or -EINVAL. */
int options_parse(const struct command *command, int argc, char **argv, struct error *error,
                  struct options *options);
void options_done(struct options *options);

/* The format that the options ask for, or else the one of files with this ending. */
const struct format *options_format(const struct options *options, const char *default_ending);
