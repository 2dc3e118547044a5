/* A library that spins in a private function, below an exported one. PRIVATE is the former's name.
 */
#include "common.h"

#ifndef PRIVATE
#define PRIVATE plugin_private
#endif

FRAME static void PRIVATE(void) {
    SPIN(1000000);
    escape((void *)__func__);
}

FRAME void plugin_work(void) {
    PRIVATE();
}
