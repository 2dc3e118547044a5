/* For each line "first|second LIBRARY SECONDS BYTES": unloads the last library, loads this one (a
 * build of twin.c), and has it burn and leak under from_first or from_second. Prints its address.
 */
#include <dlfcn.h>

#include "../common.h"

typedef void work_fn(double seconds, size_t bytes);

FRAME static void from_first(work_fn *work, double seconds, size_t bytes) {
    work(seconds, bytes);
}

FRAME static void from_second(work_fn *work, double seconds, size_t bytes) {
    work(seconds, bytes);
}

int main(void) {
    char caller[16], path[4096];
    double seconds;
    size_t bytes;
    setlinebuf(stdout);
    for (void *library = NULL; scanf("%15s %4095s %lf %zu", caller, path, &seconds, &bytes) == 4;) {
        CHECK(!library || dlclose(library) == 0);
        library = dlopen(path, RTLD_NOW);
        CHECK(library);
        work_fn *work = dlsym(library, "twin_work");
        (strcmp(caller, "first") == 0 ? from_first : from_second)(work, seconds, bytes);
        Dl_info info;
        CHECK(dladdr(work, &info));
        printf("%p\n", info.dli_fbase);
    }
    return 0;
}
