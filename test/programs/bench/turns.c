/* Calls in turn, until it is killed, the functions that were registered. Prints "ready" first. */
#include "common.h"

static void (*functions[1024])(void);
static size_t count;

void take_turns(void (*function)(void)) {
    CHECK(count < COUNT(functions));
    functions[count++] = function;
}

int main(void) {
    puts("ready");
    fflush(stdout);
    for (;;)
        for (size_t i = 0; i < count; i++)
            functions[i]();
}
