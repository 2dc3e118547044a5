/* A job that ends: uses the CPU, keeps memory, and prints "done".
 *
 *   job SECONDS [MIB]
 *
 * If $JOB_LOG names a file, it adds its name and its thread's CPU time in nanoseconds there. */
#include "common.h"

FRAME static void crunch(double seconds) {
    BURN(seconds);
}

/* From two call sites, since pprof and jeprof drop a caller that all samples share. */
FRAME static void work(double seconds) {
    crunch(seconds / 2);
    crunch(seconds / 2);
}

FRAME static void hoard(long mib) {
    for (long i = 0; i < mib * 256; i++)
        CHECK(escape(malloc(4096)));
}

static void log_cpu_time(const char *path) {
    FILE *log = fopen(path, "a");
    CHECK(log);
    fprintf(log, "%s %.0f\n", program_invocation_short_name,
            seconds_of(CLOCK_THREAD_CPUTIME_ID) * 1e9);
    CHECK(fclose(log) == 0);
}

int main(int argc, char **argv) {
    CHECK(argc > 1);
    hoard(argc > 2 ? strtol(argv[2], NULL, 10) : 0);
    work(strtod(argv[1], NULL));
    const char *log = getenv("JOB_LOG");
    if (log)
        log_cpu_time(log);
    puts("done");
    return 0;
}
