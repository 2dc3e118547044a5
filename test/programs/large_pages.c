/* Preloaded, reports pages larger than any that jemalloc is built for. */
#include <unistd.h>

long __sysconf(int name); /* NOLINT(bugprone-reserved-identifier) */

long sysconf(int name) {
    return name == _SC_PAGESIZE ? 128L * 1024 : __sysconf(name);
}
