#include "preload/heap/allocator.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>

#include "base/dynsym.h"
#include "preload/heap/builtin.h"
#include "preload/heap/builtin_start.h"
#include "preload/heap/bypasses.h"
#include "preload/heap/control.h"
#include "preload/heap/countdown.h"
#include "preload/heap/front.h"
#include "preload/heap/profiler.h"
#include "preload/heap/shared.h"
#include "preload/heap/tcmalloc.h"

/* A shared jemalloc's callers can pass us by, so only it knows their sizes and can keep totals. */
#define SHARED_OPTIONS "prof_accum:true"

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
    allocator = allocator_choice.next = next;

    /* Ours hides a library's. */
    const struct link_map *other = dynsym_definer(dynsym_self()->l_next, "malloc_conf");
    if (other)
        shared_options =
            *(const char **)(other->l_addr + dynsym_find(other, "malloc_conf")->st_value);
}

static uint64_t nearest_power_of_two(uint64_t number) {
    int shift = 63 - __builtin_clzll(number);
    shift += shift > 0 && (number >> (shift - 1) & 1);
    return UINT64_C(1) << shift;
}

static const char *make_shared_options(bool active) {
    char sampling[PROFILER_OPTIONS_SIZE] = "";
    if (!allocator_choice.program_profiles)
        profiler_options(active, sampling);
    const char *theirs = shared_options ?: "";
    if (snprintf(options, sizeof options, "%s%s%s%s", sampling, SHARED_OPTIONS,
                 theirs[0] ? "," : "", theirs) >= (int)sizeof options)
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

/* It does not start if the pages are larger than it was built for. Then glibc's stays. */
static void use_builtin(bool active) {
    struct allocator_choice *choice = &allocator_choice;
    allocator = builtin_functions;
    if (builtin_prepare(active, &choice->jemalloc)) {
        choice->name = "jemalloc (profhttp's)";
        choice->is_glibc = false;
        return;
    }
    allocator = choice->next;
    choice->jemalloc = (struct jemalloc){0};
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

/* Why we cannot stand in front of this allocator, or NULL. */
static const char *obstacle_in_front(const struct link_map *provider) {
    const char *advice;
    if (dynsym_find(provider, "__sanitizer_get_ownership"))
        advice = "a sanitizer must see each call as it is; build the program without it";
    else if (allocator_choice.passes_through_us)
        return NULL;
    else if (provider == dynsym_program())
        advice = "its calls never reach a preloaded library; link it as a shared library";
    else
        advice = "its calls do not reach profhttp; put libprofhttp.so first in LD_PRELOAD";
    snprintf(reason, sizeof reason,
             "the program has an allocator of its own (%s), and %s; /profile/mmap shows which "
             "stacks make it map memory",
             allocator_choice.name, advice);
    return reason;
}

static const char *sample_in_front(const struct link_map *provider) {
    struct allocator_choice *choice = &allocator_choice;
    const char *obstacle = obstacle_in_front(provider);
    if (obstacle)
        return obstacle;
    /* These are known not to call their own exported functions. */
    bool is_known = dynsym_find(provider, SIGN_OF_GLIBC) || dynsym_find(provider, "tc_malloc") ||
                    dynsym_find(provider, "mi_malloc");
    choice->is_in_front = true;
    front_start(&allocator, !is_known);
    if (!dynsym_find(provider, SIGN_OF_GLIBC))
        bypasses_start(provider, !is_known);
    return NULL;
}

static void prepare_shared(const struct link_map *provider, bool active) {
    struct allocator_choice *choice = &allocator_choice;
    use_shared(provider);
    if (!choice->jemalloc.mallctl)
        return;
    choice->program_profiles = program_asks_for_profiling();
    if (was_built_to_profile(provider))
        shared_options = make_shared_options(active);
    snprintf(name, sizeof name, "jemalloc (the program's %s)", choice->name);
    choice->name = name;
}

/* Returns why there will be no heap profile, or NULL. */
static const char *start_sampling(const struct link_map *provider, bool active) {
    struct allocator_choice *choice = &allocator_choice;
    if (choice->jemalloc.mallctl && strstr(getenv("MALLOC_CONF") ?: "", "prof:false"))
        return "jemalloc runs with prof:false; put prof:true in MALLOC_CONF, or take prof out of "
               "it";
    if (totals_init() < 0) {
        if (!choice->program_profiles)
            profiler_set_active(false);
        return "there was no memory for the table of stacks";
    }
    if (choice->jemalloc.is_builtin) {
        if (choice->jemalloc.takes_samples)
            active = profiler_is_active();
    } else if (profiler_start()) {
        choice->jemalloc.takes_samples = true;
        shared_note_sizes(&allocator);
        active = profiler_is_active();
    } else {
        choice->program_profiles = false;
        const char *obstacle = sample_in_front(provider);
        if (obstacle)
            return obstacle;
    }
    heap_start(active);
    return NULL;
}

void allocator_choose(const struct settings *settings) {
    struct allocator_choice *choice = &allocator_choice;
    const struct link_map *provider = choice->provider = find_provider();
    choice->is_glibc = choice->passes_through_us && dynsym_find(provider, SIGN_OF_GLIBC);
    const char *file = provider->l_name[0] ? basename(provider->l_name) : "built into the program";
    choice->name = choice->is_glibc ? "glibc" : file;
    choice->sample_bytes = nearest_power_of_two(settings->heap_sample_bytes);
    tcmalloc_spare_our_threads(provider);

    if (settings->heap == HEAP_OFF) {
        choice->unavailable = "PROFHTTP_HEAP=0 leaves the allocator alone; start the program "
                              "without that setting";
        return;
    }
    bool active = settings->heap == HEAP_ON;
    countdown_init(choice->sample_bytes);
    if (!choice->is_glibc)
        prepare_shared(provider, active);
    else if (settings->allocator == ALLOCATOR_AUTO)
        use_builtin(active);
    choice->unavailable = start_sampling(provider, active);
}
