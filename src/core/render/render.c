#include "core/render/render.h"

#include "core/render/names.h"

static int add_names(const void *context, struct error *error, struct profile **profile) {
    const struct rendering *rendering = context;
    int r = names_resolve(*profile, rendering->scope, error);
    if (r == 0 && rendering->of_allocations)
        r = profile_strip_operator_new(profile, error);
    return r;
}

int render_profile(const struct rendering *rendering, struct profile **profile, struct error *error,
                   struct buffer *out) {
    const struct shape *shape = rendering->shape;
    return shape_apply(shape, add_names, rendering, error, profile)
               ?: shape->format->write(*profile, error, out);
}

static int name_piece(const struct symbol_scope *scope, const char *merger_objects,
                      struct profile *profile, struct error *error) {
    if (merger_objects)
        return names_resolve_except(profile, *scope, merger_objects, error);
    /* The scope has no modules, which leaves the JIT's perf map. */
    return symbolize(profile, scope, error);
}

int render_piece(const struct rendering *rendering, const char *merger_objects,
                 struct profile *profile, struct error *error, struct buffer *out) {
    int r = 0;
    if (shape_needs_names(rendering->shape))
        r = name_piece(&rendering->scope, merger_objects, profile, error);
    return r ?: pprof_write(profile, error, out);
}
