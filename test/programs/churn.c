/* Allocates and frees blocks of many sizes at a tenth of a core, until it is killed. */
#include "common.h"

FRAME static void churn(void) {
    for (int i = 0; i < 100; i++)
        free(escape(malloc(16 + lrand48() % 65536)));
    BURN(0.01);
}

int main(void) {
    for (;;) {
        churn();
        usleep(90000);
    }
}
