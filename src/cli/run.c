/* The run command: becomes the program or, with -o, stays to merge what its tree recorded. */
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "cli/commands.h"
#include "cli/input.h"
#include "cli/launch.h"
#include "cli/output.h"
#include "cli/preflight.h"
#include "cli/report.h"
#include "cli/spool.h"
#include "settings/modes.h"

/* Returns the program's wait status, or -1. These signals stay blocked afterwards, so that a second
 * Ctrl-C does not lose the profile. */
static int supervise(char *const *argv) {
    static const int watched[] = {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
    sigset_t signals, old_mask;
    sigemptyset(&signals);
    for (size_t i = 0; i < ELEMENTSOF(watched); i++)
        sigaddset(&signals, watched[i]);
    sigprocmask(SIG_BLOCK, &signals, &old_mask);
    /* If we inherited SIGCHLD as ignored, the kernel would discard the program's exit status. */
    sighandler_t old_handler = signal(SIGCHLD, SIG_DFL);

    pid_t child = fork();
    if (child == 0) {
        signal(SIGCHLD, old_handler);
        sigprocmask(SIG_SETMASK, &old_mask, NULL);
        _exit(launch_exec(argv));
    }
    while (child > 0) {
        siginfo_t info;
        int status, number = sigwaitinfo(&signals, &info);
        if (number == SIGCHLD && waitpid(child, &status, WNOHANG) == child)
            return status;
        if (number < 0 || number == SIGCHLD || info.si_pid == child)
            continue;
        /* The terminal sends Ctrl-C and its like to the program too, so those are not passed on. */
        bool is_key = info.si_code == SI_KERNEL && (number == SIGINT || number == SIGQUIT);
        if (!is_key)
            kill(child, number);
    }
    report("Cannot start a process: %s.", errno_text(errno));
    return -1;
}

/* A shell tells a death by signal from an exit, and stops its own loop after a Ctrl-C. */
static int exit_as(int wait_status) {
    if (WIFEXITED(wait_status))
        return WEXITSTATUS(wait_status);
    int number = WTERMSIG(wait_status);
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, number);
    progress_clear();
    prctl(PR_SET_DUMPABLE, 0); /* or our core file would replace the program's */
    signal(number, SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &signals, NULL);
    raise(number);
    return 128 + number;
}

static int save(const struct options *options, const struct format *format, struct spool *spool,
                int mode, bool program_started) {
    _cleanup_(profile_freep) struct profile *profile = NULL;
    size_t count = 0;
    int status = spool_collect(spool, !options->shape.no_symbolize, &profile, &count);
    if (status == EXIT_SUCCESS && count == 0) {
        if (program_started)
            report("No process left a profile, so %s was not written.", options->output);
        spool_remove(spool);
        return EXIT_FAILURE;
    }
    if (status == EXIT_SUCCESS)
        status = input_shape_recording(options, mode_is_of_heap(mode), &profile);
    if (status == EXIT_SUCCESS)
        status = output_write(options->output, format, profile);
    if (status != EXIT_SUCCESS) {
        report("The recording is kept. Try: profhttp convert -o FILE %s*", spool->inner);
        return status;
    }
    spool_remove(spool);
    if (!streq(options->output, "-"))
        report("Wrote %s (%zu process%s%s).", options->output, count, count == 1 ? "" : "es",
               profile->sample_count == 0 ? ", no samples" : "");
    return EXIT_SUCCESS;
}

static int record(const struct options *options, int mode) {
    const struct format *format = options_format(options, ".pb.gz");
    struct spool spool;
    if (output_check(options->output, format) != EXIT_SUCCESS || spool_init(&spool) != EXIT_SUCCESS)
        return EXIT_OWN_FAILURE;
    int wait_status = supervise(options->operands);
    bool started = wait_status >= 0 &&
                   !(WIFEXITED(wait_status) && (WEXITSTATUS(wait_status) == EXIT_NOT_FOUND ||
                                                WEXITSTATUS(wait_status) == EXIT_CANNOT_RUN));
    int status = save(options, format, &spool, mode, started);
    if (wait_status < 0 || (wait_status == 0 && status != EXIT_SUCCESS))
        return EXIT_OWN_FAILURE;
    return exit_as(wait_status);
}

int command_run(const struct options *options) {
    if (!options->output && options->has_shape_option) {
        report("--format, --type, --strip and their kin apply to a recording. Add -o FILE.");
        return EXIT_USAGE;
    }
    int mode, status = preflight_check(options, &mode) ?: launch_prepare(options->operands[0]);
    if (status != EXIT_SUCCESS)
        return status;
    return options->output ? record(options, mode) : launch_exec(options->operands);
}
