/* Two processes whose profiles are the same from one request to the next. Each holds 32 MiB and
 * sleeps in wait_here; the parent also burns a little. Prints the address of hold(). */
#include "../common.h"

FRAME static void hold(void) {
    escape(malloc(32 << 20));
}

FRAME static void *burn(void *unused) {
    for (;;) {
        BURN(0.004);
        usleep(12000);
    }
    return unused;
}

FRAME static void wait_here(void) {
    pause();
}

int main(void) {
    hold();
    if (fork() != 0) {
        start_thread(burn, NULL);
        printf("%p\n", (void *)hold);
        fflush(stdout);
    }
    wait_here();
    return 0;
}
