#include "cli/preflight.h"

#include <unistd.h>

#include "cli/launch.h"
#include "cli/report.h"
#include "settings/settings.h"

static const char *modes_if_bad;

/* The library complains of the other settings. */
static void note_bad_mode(const char *name, size_t size, const char *takes, bool governs_access) {
    (void)size, (void)governs_access;
    if (startswith(name, "PROFHTTP_MODE="))
        modes_if_bad = takes;
}

static const char *find_obstacle(const struct settings *settings, const char *program) {
    if (!settings->enable)
        return "PROFHTTP_ENABLE turns the profiler off";
    if (settings->mode == CAPTURE_CPU && !settings->cpu_enabled)
        return "LIBPROCESS_ENABLE_PROFILER turns CPU sampling off";
    if (!mode_is_of_heap(settings->mode))
        return NULL;
    if (settings->heap != HEAP_ON)
        return "it needs heap sampling from the start, so leave out --heap and PROFHTTP_HEAP";
    if (launch_defines_malloc(program))
        return "an allocator is linked into the program, and its calls never reach a preloaded "
               "library; run it without -o, and ask for /profile/mmap";
    return NULL;
}

int preflight_check(const struct options *options, int *mode) {
    static struct settings settings;
    settings_parse(environ, note_bad_mode, &settings);
    *mode = settings.mode;
    if (modes_if_bad) {
        report("--mode and PROFHTTP_MODE take %s, not \"%s\".", modes_if_bad,
               getenv("PROFHTTP_MODE"));
        return EXIT_OWN_FAILURE;
    }
    if (!options->output)
        return EXIT_SUCCESS;

    struct error error;
    const char *obstacle = find_obstacle(&settings, options->operands[0]);
    if (!obstacle &&
        format_check_mode(options_format(options, ".pb.gz"), settings.mode, &error) < 0)
        obstacle = error.message;
    if (!obstacle)
        return EXIT_SUCCESS;
    report("Cannot record in mode %s: %s.", mode_name(settings.mode), obstacle);
    return EXIT_OWN_FAILURE;
}
