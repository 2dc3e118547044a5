/* Opens a library, and allocates with the functions that its handle finds. */
#include <dlfcn.h>
#include <stdlib.h>

int main(int argc, char **argv) {
    void *handle = argc == 2 ? dlopen(argv[1], RTLD_NOW) : NULL;
    if (!handle)
        return 1;
    void *block = ((__typeof__(malloc) *)dlsym(handle, "malloc"))(8);
    ((__typeof__(free) *)dlsym(handle, "free"))(block);
    return block == NULL;
}
