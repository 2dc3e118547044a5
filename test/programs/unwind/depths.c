/* Burns under each number of descend() frames from 500 to 515, with that number as its name. */
#include "../common.h"

FRAME static void descend(int frames) {
    if (frames > 1)
        descend(frames - 1);
    else
        SPIN(3000000);
}

int main(void) {
    for (int turn = 0;; turn++) {
        char name[16];
        int frames = 500 + turn % 16;
        snprintf(name, sizeof(name), "%d", frames);
        pthread_setname_np(pthread_self(), name);
        descend(frames);
    }
}
