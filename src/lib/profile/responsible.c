#include "lib/profile/responsible.h"

#include "lib/profile/python_file.h"
#include "lib/profile/view.h"

static bool starts_with_any(const char *text, const char *const *prefixes) {
    while (*prefixes && !startswith(text, *prefixes))
        prefixes++;
    return *prefixes != NULL;
}

static bool is_library_file(const char *path) {
    static const char *const names[] = {"libc.so",     "libc-",       "libm.so",     "libm-",
                                        "libpthread",  "ld-linux",    "libgcc_s",    "libstdc++",
                                        "libc++",      "libstd-",     "libprofhttp", "libjemalloc",
                                        "libtcmalloc", "libmimalloc", "[vdso]",      NULL};
    return starts_with_any(basename(path), names);
}

/* What is compiled into the program: templates, generics, and a runtime that is linked in. Inlined
 * functions may have no scope in their names, but their source file tells. */
static bool is_library_function(const struct profile *profile, uint32_t function) {
    static const char *const scopes[] = {"std::",  "__gnu_cxx::", "operator new", "operator delete",
                                         "core::", "alloc::",     "hashbrown::",  "__rust_",
                                         "__rdl_", "__rustc::",   "runtime.",     NULL};
    static const char *const folders[] = {"/usr/include/", "/rustc/", "/usr/src/rustc-", NULL};
    const char *name = profile_text(profile, function_name(profile, function));
    const char *file = profile_text(profile, profile->functions[function].filename);
    /* Rust writes a trait's method as <Type as Trait>::name. */
    return starts_with_any(name + strspn(name, "<"), scopes) || starts_with_any(file, folders) ||
           strstr(file, "/include/c++/") || endswith(name, "@plt");
}

static bool is_library_frame(const struct profile *profile, uint32_t location, size_t line) {
    const struct location *entry = &profile->locations[location];
    if (entry->mapping != PROFILE_NONE &&
        is_library_file(profile_text(profile, profile->mappings[entry->mapping].path)))
        return true;
    return entry->line_count > 0 &&
           is_library_function(profile, location_lines(profile, location)[line].function);
}

static bool has_python(const struct profile *profile, size_t sample) {
    for (size_t i = 0; i < profile->samples[sample].frame_count; i++)
        if (location_is_python(profile, sample_frames(profile, sample)[i]))
            return true;
    return false;
}

/* To a Python program, all native code is a library, as are the modules that were installed. */
static bool is_own_python(const struct profile *profile, uint32_t location) {
    if (!location_is_python(profile, location) || profile->locations[location].line_count == 0)
        return false;
    uint32_t function = location_lines(profile, location)->function;
    const char *file = profile_text(profile, profile->functions[function].filename);
    return python_file_of(file).origin == PYTHON_OWN;
}

size_t count_library_frames(const struct profile *profile, size_t sample) {
    const uint32_t *frames = sample_frames(profile, sample);
    bool is_python = has_python(profile, sample);
    size_t count = 0;
    for (size_t i = 0; i < profile->samples[sample].frame_count; i++)
        for (size_t line = 0; line < inline_count(profile, frames[i]); line++, count++)
            if (is_python ? is_own_python(profile, frames[i])
                          : !is_library_frame(profile, frames[i], line))
                return count;
    return 0;
}
