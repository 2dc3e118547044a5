/* One function that uses CPU time, named by -DNAME. */
#include "common.h"

#ifndef NAME
#define NAME work
#endif

void NAME(void);

void NAME(void) {
    SPIN(1000000);
}
