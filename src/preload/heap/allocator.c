#include "preload/heap/allocator.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>

#include "base/dynsym.h"
#include "preload/heap/builtin.h"
#include "preload/heap/control.h"
#include "preload/heap/shared.h"
#include "preload/heap/system.h"

/* A shared jemalloc's callers can pass us by, so only it knows their sizes and can keep totals. */
#define SHARED_OPTIONS "prof_accum:true"

/* Tidying a thread's cache every 64 KiB, the default, is a tenth of the cost of malloc. */
#define BUILTIN_OPTIONS "tcache_gc_incr_bytes:1048576"

/* Under a low limit on address space: unmap what is freed, and have few arenas, of 2 MiB each. */
#define CRAMPED_OPTIONS BUILTIN_OPTIONS ",retain:false,narenas:2"

struct allocator_choice allocator_choice;

/* Read by a shared jemalloc as it starts. Set through the hidden name: the other may be the
 * program's own variable. */
static const char *shared_options;
_export_ extern const char *malloc_conf __attribute__((alias("shared_options")));

static char options[1024], name[128], reason[512];

void allocator_use_next(void) {
    struct allocator next;
#define LOOK_UP(type, function, ...) next.function = dlsym(RTLD_NEXT, #function);
    ALLOCATOR_SIGNATURES(LOOK_UP)
#undef LOOK_UP
    allocator = next;

    /* Ours hides a library's. */
    const struct link_map *other = dynsym_definer(dynsym_self()->l_next, "malloc_conf");
    if (other)
        shared_options =
            *(const char **)(other->l_addr + dynsym_find(other, "malloc_conf")->st_value);
}

static const char *make_options(bool active, uint64_t sample_bytes, bool shared) {
    /* To the nearest power of two. */
    int shift = 63 - __builtin_clzll(sample_bytes);
    shift += shift > 0 && (sample_bytes >> (shift - 1) & 1);
    char sampling[64] = "";
    if (!allocator_choice.program_profiles)
        snprintf(sampling, sizeof sampling, "prof:true,prof_active:%s,lg_prof_sample:%d,",
                 active ? "true" : "false", shift);
    const char *ours = SHARED_OPTIONS;
    if (!shared)
        ours = system_is_cramped() ? CRAMPED_OPTIONS : BUILTIN_OPTIONS;
    const char *theirs = shared && shared_options ? shared_options : "";
    if (snprintf(options, sizeof options, "%s%s%s%s", sampling, ours, theirs[0] ? "," : "",
                 theirs) >= (int)sizeof options)
        return theirs;
    return options;
}

static bool turns_profiling_on(const char *conf) {
    return conf && strstr(conf, "prof:true");
}

/* Looks wherever jemalloc does. */
static bool program_asks_for_profiling(void) {
    char link[sizeof options] = "";
    sys_call(SYS_readlinkat, AT_FDCWD, "/etc/malloc.conf", link, sizeof link - 1);
    const struct link_map *first = dynsym_definer(dynsym_program(), "malloc_conf");
    const char *variable =
        first ? *(const char **)(first->l_addr + dynsym_find(first, "malloc_conf")->st_value)
              : NULL;
    return turns_profiling_on(variable) || turns_profiling_on(shared_options) ||
           turns_profiling_on(link) || turns_profiling_on(getenv("MALLOC_CONF"));
}

/* The object whose malloc the program calls without us. */
static const struct link_map *find_provider(void) {
    const struct link_map *self = dynsym_self(),
                          *first = dynsym_definer(dynsym_program(), "malloc");
    allocator_choice.passes_through_us = first == self;
    return first == self ? dynsym_definer(self->l_next, "malloc") : first;
}

static bool use_builtin(const char *conf) {
    struct allocator_choice *choice = &allocator_choice;
    struct allocator glibc = allocator;
    if (builtin_start(conf, &choice->jemalloc, &allocator)) {
        choice->name = "jemalloc (profhttp's)";
        choice->is_glibc = false;
        return true;
    }
    allocator = glibc;
    choice->jemalloc = (struct jemalloc){0};
    snprintf(reason, sizeof reason,
             "profhttp's jemalloc did not start, so glibc's malloc stays; if the page size (%ld "
             "KiB) is the cause, build profhttp with a jemalloc configured --with-lg-page for it",
             sysconf(_SC_PAGESIZE) / 1024);
    choice->unavailable = reason;
    return false;
}

static bool has_constant(const struct link_map *object, const char *text) {
    struct dl_find_object found;
    if (_dl_find_object(object->l_ld, &found) != 0)
        return false;
    const Elf64_Ehdr *elf = found.dlfo_map_start;
    const Elf64_Phdr *segments = (const Elf64_Phdr *)((const char *)elf + elf->e_phoff);
    for (size_t i = elf->e_phnum; i-- > 0;)
        if (segments[i].p_type == PT_LOAD && (segments[i].p_flags & (PF_R | PF_W)) == PF_R &&
            memmem((const void *)(object->l_addr + segments[i].p_vaddr), segments[i].p_filesz, text,
                   strlen(text)))
            return true;
    return false;
}

/* One built without profiling complains of our options, or aborts, and asking it would start it. So
 * we look among its constants: since 5.3, which has the name of the hook, only a build with
 * profiling has the header of a heap dump. */
static bool was_built_to_profile(const struct link_map *object) {
    if (!object)
        return false;
    if (has_constant(object, "heap_v2"))
        return has_constant(object, "prof_backtrace");
    /* It may be a wrapper in front of the real one. */
    return was_built_to_profile(dynsym_definer(object->l_next, "mallctl"));
}

static void use_shared(const struct link_map *provider) {
    struct jemalloc *jemalloc = &allocator_choice.jemalloc;
    const Elf64_Sym *control = dynsym_find(provider, "mallctl");
    const Elf64_Sym *print = dynsym_find(provider, "malloc_stats_print");
    struct dl_find_object found;
    if (!control || !print || provider == dynsym_program() ||
        _dl_find_object((void *)(provider->l_addr + control->st_value), &found) != 0)
        return;
    jemalloc->mallctl = (void *)(provider->l_addr + control->st_value);
    jemalloc->stats_print = (void *)(provider->l_addr + print->st_value);
    jemalloc->code_start = (uintptr_t)found.dlfo_map_start;
    jemalloc->code_end = (uintptr_t)found.dlfo_map_end;
}

void allocator_choose(bool profile, bool active, uint64_t sample_bytes) {
    struct allocator_choice *choice = &allocator_choice;
    const struct link_map *provider = find_provider();
    choice->is_glibc = choice->passes_through_us && dynsym_find(provider, "gnu_get_libc_version");
    const char *file = provider->l_name[0] ? basename(provider->l_name) : "built into the program";
    choice->name = choice->is_glibc ? "glibc" : file;

    if (!profile) {
        choice->unavailable = "PROFHTTP_HEAP=0 leaves the allocator alone; start the program "
                              "without that setting";
        return;
    }
    if (choice->is_glibc) {
        if (!use_builtin(make_options(active, sample_bytes, false)))
            return;
    } else {
        use_shared(provider);
        if (!choice->jemalloc.mallctl) {
            snprintf(reason, sizeof reason,
                     "the program has an allocator of its own (%s), which profhttp leaves in "
                     "place; run it with glibc's malloc or a shared jemalloc 5.3",
                     file);
            choice->unavailable = reason;
            return;
        }
        choice->program_profiles = program_asks_for_profiling();
        if (was_built_to_profile(provider))
            shared_options = make_options(active, sample_bytes, true);
        snprintf(name, sizeof name, "jemalloc (the program's %s)", file);
        choice->name = name;
        shared_note_sizes(&allocator);
    }
    choice->unavailable = heap_start();
}
