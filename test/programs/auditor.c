/* The least that LD_AUDIT accepts. */
#include <link.h>

unsigned la_version(unsigned version) {
    return version;
}
