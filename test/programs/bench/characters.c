/* Usage: characters COUNT. Prints the nanoseconds that a getc takes. */
#include "common.h"

int main(int argc, char **argv) {
    FILE *zeros = fopen("/dev/zero", "r");
    CHECK(argc == 2 && zeros);
    long count = strtol(argv[1], NULL, 10);
    double start = seconds_of(CLOCK_THREAD_CPUTIME_ID);
    for (long i = 0; i < count; i++)
        CHECK(getc(zeros) == 0);
    printf("%.3f\n", (seconds_of(CLOCK_THREAD_CPUTIME_ID) - start) * 1e9 / (double)count);
    return fclose(zeros);
}
