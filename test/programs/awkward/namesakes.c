/* A program that exports functions with the names of those in the profiler's dependencies, as one
 * with its own copies of them would. The profiler must never call these. */
#include "awkward.h"

#define NAMESAKE(name)                                                                             \
    void name(void) {                                                                              \
        CHECK(!#name);                                                                             \
    }

NAMESAKE(mg_start)
NAMESAKE(mg_start2)
NAMESAKE(mg_write)
NAMESAKE(deflate)
NAMESAKE(inflate)
NAMESAKE(crc32)
NAMESAKE(elf_begin)
NAMESAKE(dwarf_begin_elf)
NAMESAKE(pb_encode)
NAMESAKE(json_loadb)
NAMESAKE(cplus_demangle)
NAMESAKE(unw_backtrace)

static void plain(void) {
    work_a_while(NULL);
}

AWKWARD_MAIN({"plain", plain})
