/* Code that a child of family.c has, and its parent has not. */
#include "common.h"

void plugin_works(void) {
    BURN(0.01);
}
