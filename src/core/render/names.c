#include "core/render/names.h"

#include "base/lock.h"
#include "core/procfs/objects.h"

/* How many profiles are named at a time. Naming one may hold a great deal of debug data. */
#define AT_ONCE_MAX 2

static futex_t running;
static atomic_bool ever_resolved;

void names_init(void) {
    running = 0;
    ever_resolved = false;
}

static int wait_for_turn(const struct symbol_scope *scope) {
    for (uint32_t count = running;; count = running) {
        if (count < AT_ONCE_MAX && atomic_compare_exchange_strong(&running, &count, count + 1))
            return 0;
        if (scope->cancelled && scope->cancelled(scope->context))
            return -ECANCELED;
        if (count >= AT_ONCE_MAX)
            futex_wait(&running, count, now_ns() + 100 * NS_PER_MS);
    }
}

int names_list_objects(struct buffer *out) {
    _cleanup_(objects_done) struct objects loaded;
    int r = objects_init(&loaded);
    buffer_putc(out, ' ');
    for (size_t i = 0; r == 0 && i < loaded.module_count; i++)
        if (loaded.modules[i].header != 0)
            buffer_printf(out, "%s ", loaded.modules[i].build_id);
    return r ?: buffer_status(out);
}

/* The scope's modules are the first so many of these. */
static int run(struct profile *profile, struct symbol_scope scope, const struct objects *loaded,
               struct error *error) {
    int r = wait_for_turn(&scope);
    if (r < 0)
        return r;
    scope.modules = loaded->modules;
    ever_resolved = true;
    r = symbolize(profile, &scope, error);

    running--;
    futex_wake(&running);
    return r;
}

int names_resolve(struct profile *profile, struct symbol_scope scope, struct error *error) {
    return names_resolve_except(profile, scope, "", error);
}

int names_resolve_except(struct profile *profile, struct symbol_scope scope, const char *objects,
                         struct error *error) {
    _cleanup_(objects_done) struct objects loaded;
    int r = objects_init(&loaded);
    if (r < 0)
        return r;

    for (size_t i = 0; i < loaded.module_count; i++) {
        const struct symbol_module *module = &loaded.modules[i];
        /* An address with no mapping can only mean an object that is still loaded. */
        bool is_gone = scope.own_addresses && module->header == 0;
        bool is_excepted = module->build_id[0] && strstr(objects, module->build_id);
        if (!is_gone && !is_excepted)
            loaded.modules[scope.module_count++] = *module;
    }
    return run(profile, scope, &loaded, error);
}

int names_resolve_deleted(struct profile *profile, struct error *error) {
    _cleanup_(objects_done) struct objects loaded;
    struct symbol_scope scope = {0};
    int r = objects_init(&loaded);
    for (size_t i = 0; r == 0 && i < loaded.module_count; i++) {
        const struct symbol_module *module = &loaded.modules[i];
        const struct code_range *range = objects_find_range(&loaded, module->start);
        if (module->header != 0 && range && range->is_deleted)
            loaded.modules[scope.module_count++] = *module;
    }
    return scope.module_count > 0 ? run(profile, scope, &loaded, error) : r;
}

bool names_ever_resolved(void) {
    return ever_resolved;
}
