/* A library whose constructor makes the first allocation of the process. */
#include <stdlib.h>

void *volatile early_block;

__attribute__((constructor)) void allocate_early(void) {
    early_block = malloc(16);
}
