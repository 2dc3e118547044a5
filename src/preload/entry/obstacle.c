#include "preload/entry/obstacle.h"

#include <sys/auxv.h>

#include "preload/entry/loaded.h"
#include "preload/entry/stubs.h"

static const char *glibc_obstacle(const char *version) {
    static char reason[] = "the profiler needs a newer glibc, at least 2.NN";
    const char *digit = skip_prefix(version, "2.");
    if (!digit)
        return NULL;
    unsigned minor = 0;
    for (; *digit >= '0' && *digit <= '9'; digit++)
        minor = minor * 10 + (*digit - '0');
    if (minor >= entry_glibc_minor)
        return NULL;
    char *needed = reason + sizeof reason - sizeof "NN";
    needed[0] = (char)('0' + entry_glibc_minor / 10);
    needed[1] = (char)('0' + entry_glibc_minor % 10);
    return reason;
}

static const char *libc_obstacle(const struct link_map *program) {
    /* Some preloads claim a version of glibc, and so do musl's compatibility layers. */
    const char *(*version)(void) = loaded_libc_symbol("gnu_get_libc_version");
    if (loaded_search(program, "_dl_debug_addr") || !version)
        return "the profiler needs glibc, and this program has musl or another C library";
    /* Such a program, as Go builds without cgo, takes the thread pointer for its own variables. */
    if (!loaded_value(program, DT_NEEDED))
        return "the profiler needs glibc, and this program uses no C library; build Go with cgo";
    return glibc_obstacle(version());
}

/* These must see every thread start and every lock and write, and ours pass them by. */
static const char *sanitizer_obstacle(const struct link_map *program) {
    /* gcc's static runtime exports only the functions of libc's that it stands in front of. */
    bool has_static_tsan = loaded_symbol(program, "malloc") &&
                           loaded_symbol(program, "pthread_barrier_wait") &&
                           loaded_symbol(program, "pthread_spin_lock");
    if (loaded_search(program, "__msan_init"))
        return "it runs under MemorySanitizer; profile a build without it";
    if (loaded_search(program, "__hwasan_init"))
        return "it runs under HWAddressSanitizer; profile a build without it";
    if (loaded_search(program, "__tsan_init") || has_static_tsan)
        return "it runs under ThreadSanitizer; profile a build without it";
    /* Nor can we tell its leak checker which blocks are ours: see service/leak_checker.h. */
    if (loaded_symbol(program, "mprobe") && loaded_symbol(program, "pthread_create") &&
        !loaded_symbol(program, "__lsan_disable"))
        return "it has gcc's static runtime of AddressSanitizer or LeakSanitizer; link the shared "
               "one";
    return NULL;
}

/* Else the launcher would announce a server, which is gone by the time the program starts. */
static bool is_valgrinds_launcher(void) {
    const char *name = (const char *)getauxval(AT_EXECFN) ?: "";
    for (const char *c = name; *c; c++)
        if (*c == '/')
            name = c + 1;
    const char *suffix = skip_prefix(name, "valgrind");
    return suffix && (*suffix == '\0' || skip_prefix(suffix, ".bin"));
}

static bool has_valgrinds_library(const struct link_map *program) {
    for (const struct link_map *object = program; object; object = object->l_next)
        for (const char *c = object->l_name; c && *c; c++)
            if (*c == '/' && skip_prefix(c, "/vgpreload_core-"))
                return true;
    return false;
}

static const char *valgrind_obstacle(const struct link_map *program) {
    if (is_valgrinds_launcher() || has_valgrinds_library(program))
        return "it runs under valgrind; profile it without";
    return NULL;
}

const char *obstacle_find(void) {
    const struct link_map *program = loaded_program();
    return libc_obstacle(program) ?: sanitizer_obstacle(program) ?: valgrind_obstacle(program);
}
