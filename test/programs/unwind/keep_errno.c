/* Allocates under a frame whose unwind data sends the walk to unmapped memory, and checks errno.
 * Each line of input says for how many seconds. On x86-64. */
#include "../common.h"

void misleading(void (*callee)(void));
__asm__(".pushsection .text\n.type misleading, @function\nmisleading:\n.cfi_startproc\n"
        "push %rbp\nmov $4096, %ebp\n.cfi_def_cfa %rbp, 16\ncall *%rdi\npop %rbp\nret\n"
        ".cfi_endproc\n.size misleading, . - misleading\n.popsection");

FRAME static void allocate(void) {
    volatile int *error = &errno;
    *error = EDOM;
    for (size_t size = 8; size <= 16 << 20; size *= 8) {
        free(escape(realloc(escape(malloc(size)), 2 * size)));
        free(escape(calloc(1, size % 4096 + 1)));
        SPIN(10000);
        CHECK(*error == EDOM);
    }
}

int main(void) {
    setlinebuf(stdout);
    for (char line[16]; fgets(line, sizeof(line), stdin); puts("done"))
        for (double end = seconds_of(CLOCK_THREAD_CPUTIME_ID) + atof(line);
             seconds_of(CLOCK_THREAD_CPUTIME_ID) < end;) {
            allocate();
            misleading(allocate);
        }
    return 0;
}
