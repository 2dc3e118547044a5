/* Programs that change their environment, and a plain one for the test to run in odd places. */
#include "awkward.h"

#include <locale.h>

static void plain(void) {
    on_threads(2, work_a_while);
}

static void change_environment(void) {
    FOR_SECONDS(0.6) {
        CHECK(clearenv() == 0);
        for (char name[] = "A"; name[0] <= 'Z'; name[0]++)
            CHECK(setenv(name, "value", 1) == 0);
        work();
    }
    CHECK(clearenv() == 0 && chdir("/") == 0);
}

/* As servers do to show their state in `ps`. */
static void overwrite_arguments(void) {
    for (char **word = arguments; *word; word++)
        memset(*word, 'x', strlen(*word));
    for (char **variable = environ; *variable; variable++)
        memset(*variable, 'x', strlen(*variable));
    work_a_while(NULL);
}

static void decimal_comma(void) {
    CHECK(setlocale(LC_ALL, "") && *localeconv()->decimal_point == ',');
    work_a_while(NULL);
    printf("%.1f\n", 1.5);
}

/* The C library's hidden state is the program's too. */
static void hidden_state(void) {
    char words[] = "first second";
    srand(1);
    strtok(words, " ");
    struct tm *when = gmtime(&(time_t){0});
    work_a_while(NULL);
    printf("%d %s %d\n", rand(), strtok(NULL, " "), when->tm_year);
}

static void use_every_descriptor(void) {
    int opened = 0;
    while (open("/dev/null", O_RDONLY) >= 0)
        opened++;
    work_a_while(NULL);
    printf("opened %d\n", opened);
}

AWKWARD_MAIN({"plain", plain}, {"change-environment", change_environment},
             {"overwrite-arguments", overwrite_arguments}, {"decimal-comma", decimal_comma},
             {"hidden-state", hidden_state}, {"use-every-descriptor", use_every_descriptor})
