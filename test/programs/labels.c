/* Uses include/profhttp.h, as C or C++: prints what each call returns, then serves two customers in
 * turn for as long as stdin is open. */
#include "common.h"

#include <profhttp.h>

FRAME static void computes(double seconds) {
    BURN(seconds);
}

FRAME static void waits(void) {
    usleep(20000);
}

FRAME static void rests(void) {
    BURN(0.005);
}

static void *serve(void *unused) {
    for (;;) {
        profhttp_set_label("route", "/cart");
        profhttp_set_label("customer", "small");
        computes(0.01);
        profhttp_set_label("customer", "<large>");
        computes(0.03);
        profhttp_set_label("customer", NULL);
        waits();
        profhttp_clear_labels();
        rests();
    }
    return unused;
}

int main(void) {
    char url[32] = "-", long_value[300] = "";
    memset(long_value, 'x', sizeof(long_value) - 1);
    printf("small-buffer %d\n", profhttp_get_url(url, 0));
    printf("url-size %d\n", profhttp_get_url(url, sizeof(url)));
    printf("url %s\n", url);
    printf("clear %d\n", profhttp_clear_labels());
    printf("set %d\n", profhttp_set_label("role", "main"));
    printf("too-long %d\n", profhttp_set_label("role", long_value));
    printf("reserved %d\n", profhttp_set_label("pid", "1"));
    printf("no-key %d\n", profhttp_set_label(NULL, "1"));
    CHECK(dlerror() == NULL);
    start_thread(serve, NULL);
    puts("ready yes");
    fflush(stdout);
    return getchar() != EOF;
}
