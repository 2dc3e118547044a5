#include "lib/profile/allocator_frames.h"

#include "lib/profile/strip.h"

#define LIBRARY "/libjemalloc.so"
#define STACK_WALKER "prof_backtrace"

/* Under any prefix. An entry point that ends in a jump leaves only a later function's frame. */
#define ENTRY_POINTS                                                                               \
    "^(_rjem_)?(je_)?((m|c|re|v|pv)alloc|[mrx]allocx|(posix_)?memalign|aligned_alloc|"             \
    "malloc_default|do_rallocx|imalloc\\w*|prof_tctx_create|" STACK_WALKER "\\w*)(\\.|$)|"         \
    "^operator new(\\[\\])?(\\(|$)"

static bool measures_heap(const struct profile *profile) {
    for (size_t i = 0; i < profile->type_count; i++) {
        const char *type = profile_text(profile, profile->types[i].type);
        if (startswith(type, "inuse_") || startswith(type, "alloc_"))
            return true;
    }
    return false;
}

static bool is_in_jemalloc(const struct profile *profile, uint32_t position) {
    const struct location *location = &profile->locations[position];
    if (location->mapping != PROFILE_NONE &&
        strstr(profile_text(profile, profile->mappings[location->mapping].path), LIBRARY))
        return true;
    if (location->line_count == 0)
        return false;
    uint32_t function = location_lines(profile, position)->function;
    return function != PROFILE_NONE &&
           strstr(profile_text(profile, function_name(profile, function)), STACK_WALKER);
}

static bool has_leaf_in_jemalloc(const struct profile *profile) {
    for (size_t i = 0; i < profile->sample_count; i++)
        if (profile->samples[i].frame_count > 0 &&
            is_in_jemalloc(profile, sample_frames(profile, i)[0]))
            return true;
    return false;
}

int profile_strip_allocator(struct profile **profile, struct error *error) {
    if (!measures_heap(*profile) || !has_leaf_in_jemalloc(*profile))
        return 0;
    _cleanup_(strip_rules_freep) struct strip_rules *rules = NULL;
    return strip_rules_add(&rules, STRIP_MAPPING, LIBRARY, error)
               ?: strip_rules_add(&rules, STRIP_BELOW, ENTRY_POINTS, error)
               ?: profile_strip(profile, rules, error);
}
