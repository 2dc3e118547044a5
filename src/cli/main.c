/* The profhttp command. */
#include <stdio.h>

#include "cli/commands.h"
#include "cli/report.h"

#define INPUTS                                                                                     \
    "An input is a file, - for standard input, or the URL of a running profhttp (one\n"            \
    "with no path captures the CPU). It may be pprof, mzfg, folded stacks, a jemalloc\n"           \
    "heap dump or a gperftools profile, gzipped or not."

static const struct command commands[] = {
    {"run", "[--] PROGRAM [ARGUMENT]...", "Run a program under the profiler",
     "The program serves its profiles at the URL that it prints. With -o, it and its\n"
     "children are also recorded from start to exit, into one file.",
     GROUP_OUTPUT | GROUP_SHAPE | GROUP_SETTINGS, 1, SIZE_MAX, command_run},
    {"list", "", "List the profiled processes and their URLs",
     "The processes of one tree share a URL; add ?pid=PID to reach one of them.", GROUP_LIST, 0, 0,
     command_list},
    {"top", "[INPUT]...", "Show the functions that cost the most", INPUTS,
     GROUP_ROWS | GROUP_SHAPE | GROUP_INPUT, 0, SIZE_MAX, command_top},
    {"history", "URL", "Print a running program's recent CPU and memory use",
     "The result is the JSON of /history. Find the time of a spike in it, then give that\n"
     "time to 'profhttp top' as --from and --to.",
     GROUP_HISTORY, 1, 1, command_history},
    {"postmortem", "DIR", "Show what killed or crashed processes left behind",
     "DIR is their PROFHTTP_DUMP_DIR, or one file of it. With no option, this lists the\n"
     "dead. -o FILE.html writes one page with all that the latest left, and --mode one\n"
     "profile of it, as a table unless -o or -f says otherwise.",
     GROUP_POSTMORTEM | GROUP_OUTPUT | GROUP_SHAPE, 1, 1, command_postmortem},
    {"convert", "[INPUT]...", "Name, merge, strip and convert profiles",
     INPUTS "\nSeveral are added up. The result is pprof unless -o or -f says otherwise.",
     GROUP_OUTPUT | GROUP_SHAPE | GROUP_INPUT, 0, SIZE_MAX, command_convert},
    {"diff", "BEFORE AFTER", "Show what changed between two profiles",
     INPUTS "\nThe result, AFTER minus BEFORE, is a table unless -o or -f says otherwise.",
     GROUP_OUTPUT | GROUP_SHAPE | GROUP_INPUT, 2, 2, command_diff},
};

static void print_overview(FILE *stream) {
    fputs("Usage: profhttp COMMAND [OPTION]... [ARGUMENT]...\n"
          "CPU and heap profiles of any native program.\n\n",
          stream);
    for (size_t i = 0; i < ELEMENTSOF(commands); i++)
        fprintf(stream, "  %-12s%s\n", commands[i].name, commands[i].summary);
    fputs("\nExamples:\n"
          "  profhttp run -- ./server             then open the URL that it prints\n"
          "  profhttp run -o cpu.html -- make     one flame graph of a whole job\n"
          "  profhttp top http://127.0.0.1:6060   what a running program is busy with\n"
          "  profhttp diff old.pb.gz new.pb.gz -o change.html\n\n"
          "See 'profhttp COMMAND --help', 'profhttp --version' and 'man profhttp'.\n",
          stream);
}

static int run_command(const struct command *command, int argc, char **argv) {
    _cleanup_(options_done) struct options options = {0};
    struct error error = {0};
    int r = options_parse(command, argc, argv, &error, &options);
    if (r < 0) {
        const char *message = error_message(&error, r);
        report("%s%s See 'profhttp %s --help'.", message, endswith(message, ".") ? "" : ".",
               command->name);
        return EXIT_USAGE;
    }
    return r > 0 ? EXIT_SUCCESS : command->run(&options);
}

static int dispatch(int argc, char **argv) {
    if (argc < 2) {
        print_overview(stderr);
        return EXIT_USAGE;
    }
    bool wants_help = streq(argv[1], "help") || streq(argv[1], "--help") || streq(argv[1], "-h");
    if (wants_help && argc == 2) {
        print_overview(stdout);
        return EXIT_SUCCESS;
    }
    if (streq(argv[1], "--version") || streq(argv[1], "-V")) {
        puts("profhttp " PROFHTTP_VERSION);
        return EXIT_SUCCESS;
    }
    char *name = argv[wants_help ? 2 : 1];
    for (size_t i = 0; i < ELEMENTSOF(commands); i++)
        if (streq(name, commands[i].name))
            return wants_help ? run_command(&commands[i], 2, (char *[]){name, "--help", NULL})
                              : run_command(&commands[i], argc - 1, argv + 1);
    report("There is no command \"%s\". See 'profhttp --help'.", name);
    return EXIT_USAGE;
}

int main(int argc, char **argv) {
    int status = dispatch(argc, argv);
    progress_clear();
    return fflush(stdout) == 0 ? status : report_failure("standard output", NULL, -errno);
}
