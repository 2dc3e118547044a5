/* A library for swap.c. Its builds differ in NAME and in FRAME_BYTES, and so a little in size. */
#include "../common.h"

#ifndef FRAME_BYTES
#define FRAME_BYTES 256
#endif

FRAME static void NAME(double seconds, size_t bytes) {
    char frame[FRAME_BYTES];
    escape(frame);
    escape(malloc(bytes));
    __asm__ volatile(".fill %c0, 1, 0x90" : : "i"(FRAME_BYTES / 16));
    BURN(seconds);
}

FRAME void twin_work(double seconds, size_t bytes) {
    NAME(seconds, bytes);
}
