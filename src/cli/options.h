/* The command line: one table of options, which also yields each command's help. */
#pragma once

#include "lib/format/shape.h"

/* The time that a request to a server is about. What is 0 or NULL is left to the URL. */
struct when {
    uint64_t seconds;             /* of a new capture */
    const char *last, *from, *to; /* a part of the history */
};

static inline bool when_is_in_history(const struct when *when) {
    return when->last || when->from || when->to;
}

struct options {
    const char *output; /* NULL for none, "-" for standard output */
    struct shape
        shape; /* its format is NULL unless it was given or follows from the output's name */
    bool has_shape_option;
    struct when when;
    uint64_t rows;
    unsigned size_factor; /* for the limits on an input */
    bool all_users;
    const char *mode; /* which of a dead process's profiles; or NULL */
    uint64_t pid;     /* 0 for any */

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
    GROUP_HISTORY = 1 << 6,
    GROUP_POSTMORTEM = 1 << 7,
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
