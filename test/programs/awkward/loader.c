/* Programs that keep the dynamic loader busy. The further arguments are two builds of plugin.c. */
#include "awkward.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <link.h>

static void call_plugin(const char *path, int flags, const char *name) {
    void *plugin = dlopen(path, RTLD_NOW | flags);
    CHECK(plugin);
    void (*function)(void) = (void (*)(void))dlsym(plugin, name);
    CHECK(function);
    function();
    CHECK(dlclose(plugin) == 0);
}

static int allocate_under_the_loaders_lock(struct dl_phdr_info *module, size_t size, void *data) {
    (void)module, (void)size, (void)data;
    free(escape(malloc(1 << 17)));
    SPIN(5000);
    return 0;
}

static void *load_and_walk(void *unused) {
    FOR_SECONDS(1) {
        void *frames[32];
        call_plugin(arguments[2], 0, "plugin_work");
        dl_iterate_phdr(allocate_under_the_loaders_lock, NULL);
        call_plugin(arguments[3], 0, "plugin_work");
        CHECK(backtrace(frames, COUNT(frames)) >= 3);
    }
    return unused;
}

static void storm(void) {
    on_threads(6, load_and_walk);
}

static void deepbind(void) {
    FOR_SECONDS(0.5) {
        call_plugin(arguments[2], RTLD_DEEPBIND, "plugin_work");
    }
}

static void deepbind_free(void) {
    call_plugin(arguments[2], RTLD_DEEPBIND, "plugin_free_from_libc");
}

/* dlopen searches the run path of whoever calls it, and its error waits until it is asked for. */
static void caller(void) {
    printf("error at start: %d\n", dlerror() != NULL);
    call_plugin("libplugin.so", 0, "plugin_work");
    CHECK(!dlopen("libnothing.so", RTLD_NOW));
    work_a_while(NULL);
    puts(dlerror());
}

AWKWARD_MAIN({"storm", storm}, {"deepbind", deepbind}, {"deepbind-free", deepbind_free},
             {"caller", caller})
