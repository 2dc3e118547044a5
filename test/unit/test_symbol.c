/* Names this program's own code. The compilers, linkers and file layouts are in test/e2e. */
#include "unit.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/file.h"
#include "failing_allocator.h"
#include "lib/symbol/elf_file.h"
#include "lib/symbol/symbolize.h"

#define PAGE 4096

static struct symbol_module modules[64];
static char build_ids[ELEMENTSOF(modules)][2 * BUILD_ID_MAX + 1];
static struct symbol_scope own = {modules, .own_addresses = true};
static char own_path[PATH_MAX];

static int add_modules(struct dl_phdr_info *object, __attribute__((unused)) size_t size,
                       __attribute__((unused)) void *context) {
    uint64_t bias = object->dlpi_addr, header = (uintptr_t)object->dlpi_phdr / PAGE * PAGE;
    _cleanup_(elf_file_freep) struct elf_file *image = NULL;
    assert_int_equal(elf_file_from_memory(header, &image), 0);
    for (size_t i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X))
            continue;
        size_t at = own.module_count++;
        modules[at] = (struct symbol_module){
            .path = header == getauxval(AT_SYSINFO_EHDR) ? "[vdso]"
                    : at == 0                            ? own_path
                                                         : object->dlpi_name,
            .build_id = memcpy(build_ids[at], image->build_id, sizeof image->build_id),
            .start = (bias + segment->p_vaddr) / PAGE * PAGE,
            .limit = roundup(bias + segment->p_vaddr + segment->p_memsz, PAGE),
            .offset = segment->p_offset / PAGE * PAGE,
            .bias = bias,
            .header = header,
            .is_executable = at == 0};
    }
    return 0;
}

static __attribute__((noinline)) uint64_t caller(void) {
    __asm__ volatile("");
    return (uintptr_t)__builtin_return_address(0) - 1;
}

static const int inner_line = __LINE__ + 2;
static inline __attribute__((always_inline)) void inner(volatile uint64_t *address) {
    *address = caller();
}

static const int outer_line = __LINE__ + 3;
static __attribute__((noinline)) uint64_t outer(void) {
    volatile uint64_t address;
    inner(&address);
    return address;
}

/* An address in libc, by way of a function that no sanitizer replaces. */
static uint64_t in_libc(void) {
    return (uintptr_t)&getppid;
}

static const struct symbol_module *module_at(uint64_t address) {
    const struct symbol_module *module = modules;
    while (address < module->start || address >= module->limit)
        module++;
    return module;
}

/* As in a profile of another run, whose module lay `shift` bytes higher. */
static uint32_t add_mapped(struct profile *profile, uint64_t address, uint64_t shift,
                           const char *path, const char *build_id) {
    const struct symbol_module *module = module_at(address);
    struct mapping mapping = {module->start + shift, module->limit + shift, module->offset,
                              profile_string(profile, path), profile_string(profile, build_id)};
    return profile_location(profile, profile_mapping(profile, &mapping), address + shift, NULL, 0);
}

/* Of the outermost frame, or "". */
static const char *name_of(const struct profile *profile, uint32_t location) {
    uint32_t count = profile->locations[location].line_count;
    if (count == 0)
        return "";
    uint32_t function = location_lines(profile, location)[count - 1].function;
    return profile_text(profile, profile->functions[function].name);
}

static bool has_comment(const struct profile *profile, const char *words) {
    for (size_t i = 0; i < profile->comment_count; i++)
        if (strstr(profile_text(profile, profile->comments[i]), words))
            return true;
    return false;
}

#define PROFILE(name) _cleanup_(profile_freep) struct profile *(name) = profile_new()

TEST(inline_frames_come_first_with_their_lines) {
    PROFILE(profile);
    add_mapped(profile, outer(), 0, own_path, modules[0].build_id);
    assert_int_equal(symbolize(profile, &own, NULL), 0);
    assert_int_equal(profile->locations[0].line_count, 2);
    const struct line *lines = location_lines(profile, 0);
    const struct function *function = &profile->functions[lines[0].function];
    assert_string_equal(profile_text(profile, function->name), "inner");
    assert_true(endswith(profile_text(profile, function->filename), "/test_symbol.c"));
    assert_int_equal(function->start_line, inner_line - 1);
    assert_int_equal(lines[0].line, inner_line);
    assert_string_equal(name_of(profile, 0), "outer");
    assert_int_equal(lines[1].line, outer_line);
    const struct mapping *mapping = profile->mappings;
    assert_true(mapping->has_functions && mapping->has_filenames && mapping->has_line_numbers &&
                mapping->has_inline_frames);
}

TEST(mappings_of_another_run_match_by_build_id_or_else_by_path) {
    PROFILE(profile);
    const struct symbol_module *libc = module_at(in_libc());
    add_mapped(profile, in_libc(), 1 * MIB, "/elsewhere", libc->build_id);
    add_mapped(profile, in_libc(), 2 * MIB, libc->path, "");
    add_mapped(profile, in_libc(), 3 * MIB, libc->path, "00112233");
    struct symbol_scope scope = {modules, own.module_count};
    assert_int_equal(symbolize(profile, &scope, NULL), 0);
    assert_string_equal(name_of(profile, 0), "getppid");
    assert_string_equal(name_of(profile, 1), "getppid");
    assert_string_equal(name_of(profile, 2), "");
    assert_false(profile->mappings[2].has_functions);
}

TEST(paths_and_bare_addresses_count_only_when_allowed) {
    PROFILE(profile);
    add_mapped(profile, outer(), 0, own_path, "");
    profile_location(profile, PROFILE_NONE, in_libc(), NULL, 0);
    assert_int_equal(
        symbolize(profile, &(struct symbol_scope){modules + 1, own.module_count - 1}, NULL), 0);
    assert_string_equal(name_of(profile, 0), "");
    assert_string_equal(name_of(profile, 1), "");
    assert_int_equal(symbolize(profile, &(struct symbol_scope){.open_paths = true}, NULL), 0);
    assert_string_equal(name_of(profile, 0), "outer");
    assert_int_equal(symbolize(profile, &own, NULL), 0);
    assert_string_equal(name_of(profile, 1), "getppid");
}

TEST(another_file_at_our_addresses_is_not_ours) {
    PROFILE(profile);
    char deleted[PATH_MAX + 16];
    snprintf(deleted, sizeof deleted, "%s (deleted)", own_path);
    add_mapped(profile, outer(), 0, "/another/program", "");
    add_mapped(profile, outer(), 1 * MIB, deleted, "");
    add_mapped(profile, outer(), 0, deleted, "");
    assert_int_equal(symbolize(profile, &own, NULL), 0);
    assert_string_equal(name_of(profile, 0), "");
    assert_string_equal(name_of(profile, 1), "");
    assert_string_equal(name_of(profile, 2), "outer");
}

TEST(names_that_are_there_stay) {
    PROFILE(profile);
    struct function function = {.name = profile_string(profile, "given")};
    struct line line = {.function = profile_function(profile, &function)};
    profile_location(profile, PROFILE_NONE, outer(), &line, 1);
    assert_int_equal(symbolize(profile, &own, NULL), 0);
    assert_string_equal(name_of(profile, 0), "given");
}

TEST(a_library_without_its_file_is_named_from_debug_files_or_from_memory) {
    struct symbol_module libc = *module_at(in_libc());
    libc.path = "/gone/libc.so.6";
    struct symbol_scope scope = {&libc, 1, .own_addresses = true};
    for (int round = 0; round < 2; round++, scope.debug_folder = "/gone") {
        PROFILE(profile);
        profile_location(profile, PROFILE_NONE, in_libc(), NULL, 0);
        assert_int_equal(symbolize(profile, &scope, NULL), 0);
        assert_string_equal(name_of(profile, 0), "getppid");
        assert_int_equal(location_lines(profile, 0)->line == 0, round);
        assert_int_equal(has_comment(profile, "Only exported names for /gone/libc.so.6"), round);
    }
}

TEST(memory_that_is_gone_or_reused_gives_no_names) {
    struct symbol_module libc = *module_at(in_libc());
    libc.path = own_path;
    const uint64_t headers[] = {0, PAGE, modules[0].header};
    for (size_t i = 0; i < ELEMENTSOF(headers); i++) {
        PROFILE(profile);
        profile_location(profile, PROFILE_NONE, in_libc(), NULL, 0);
        libc.header = headers[i];
        struct symbol_scope scope = {&libc, 1, .own_addresses = true, .debug_folder = "/gone"};
        assert_int_equal(symbolize(profile, &scope, NULL), 0);
        assert_string_equal(name_of(profile, 0), "");
        assert_true(has_comment(profile, "the file is not the one that was loaded"));
    }
}

TEST(the_vdso_of_another_process_is_named_if_it_is_the_same) {
    PROFILE(profile);
    uint64_t address = (uintptr_t)dlsym(dlopen("linux-vdso.so.1", RTLD_NOW), "__vdso_getcpu");
    assert_true(address != 0);
    add_mapped(profile, address, 1 * MIB, "[vdso]", module_at(address)->build_id);
    add_mapped(profile, address, 2 * MIB, "[vdso]", "00112233");
    assert_int_equal(symbolize(profile, &(struct symbol_scope){.open_paths = true}, NULL), 0);
    assert_string_equal(name_of(profile, 0), "__vdso_getcpu");
    assert_string_equal(name_of(profile, 1), "");
}

#define JIT_PID (0x40000000 + getpid()) /* above every real pid */
static char map_path[32];

static struct profile *name_generated(const char *map, size_t size) {
    if (map)
        assert_int_equal(file_write_atomic(map_path, 0600, map, size), 0);
    struct profile *profile = profile_new();
    struct mapping anonymous = {0x1000, 0x2000, .path = profile_string(profile, "[anon]")};
    profile_location(profile, profile_mapping(profile, &anonymous), 0x1000, NULL, 0);
    profile_location(profile, PROFILE_NONE, 0x101f, NULL, 0);
    profile_location(profile, PROFILE_NONE, 0x1020, NULL, 0);
    assert_int_equal(symbolize(profile, &(struct symbol_scope){.perf_map_pid = JIT_PID}, NULL), 0);
    unlink(map_path);
    return profile;
}

static const char map[] = "1000 20 old\n"
                          "nonsense\n"
                          "0x0000000000001010 0x0000000000000010 int[] A.f(List<B>)\n"
                          "1020 10 half writ";

TEST(later_lines_of_a_perf_map_override_earlier_ones) {
    _cleanup_(profile_freep) struct profile *profile = name_generated(map, strlen(map));
    assert_string_equal(name_of(profile, 0), "old");
    assert_string_equal(name_of(profile, 1), "int[] A.f(List<B>)");
    assert_string_equal(name_of(profile, 2), "");
    assert_true(profile->mappings[0].has_functions);
    assert_false(profile->mappings[0].has_line_numbers);
}

TEST(a_perf_map_may_be_long_and_have_overlong_lines) {
    _cleanup_(buffer_done) struct buffer text = {0};
    for (int i = 0; i < 20000; i++)
        buffer_printf(&text, "1000 1 version %d\n", i);
    for (int i = 0; i < 20000; i++)
        buffer_puts(&text, "101f 1 x");
    buffer_puts(&text, "\n1020 1 last\n");
    _cleanup_(profile_freep) struct profile *profile = name_generated(text.data, text.size);
    assert_string_equal(name_of(profile, 0), "version 19999");
    assert_string_equal(name_of(profile, 1), "");
    assert_string_equal(name_of(profile, 2), "last");
}

static void assert_map_refused(const char *why) {
    _cleanup_(profile_freep) struct profile *profile = name_generated(NULL, 0);
    assert_string_equal(name_of(profile, 0), "");
    assert_true(has_comment(profile, why));
}

TEST(only_a_regular_file_of_ours_is_a_perf_map) {
    assert_int_equal(symlink(own_path, map_path), 0);
    assert_map_refused("symbolic link");
    assert_int_equal(mkfifo(map_path, 0600), 0);
    assert_map_refused("not a regular file");
    assert_int_equal(file_write_atomic(map_path, 0644, map, strlen(map)), 0);
    if (chown(map_path, geteuid() + 1, -1) == 0) /* only root can give a file away */
        assert_map_refused("another user");
    unlink(map_path);
}

TEST(damaged_perf_maps_do_no_harm) {
    unsigned seed = 1;
    for (int round = 0; round < 500; round++) {
        char damaged[sizeof map];
        memcpy(damaged, map, sizeof map);
        for (int i = 0; i < 6; i++)
            damaged[rand_r(&seed) % sizeof map] = "\n\0 fx0\xff"[rand_r(&seed) % 7];
        _cleanup_(profile_freep) struct profile *profile = name_generated(damaged, sizeof map);
        assert_null(strchr(name_of(profile, 1), '\n'));
    }
}

static struct profile *mixed_profile(void) {
    struct profile *profile = profile_new();
    add_mapped(profile, outer(), 0, own_path, modules[0].build_id);
    profile_location(profile, PROFILE_NONE, 0x1000, NULL, 0);
    for (uint64_t address = modules[0].start; address < modules[0].limit; address += 1009)
        profile_location(profile, 0, address, NULL, 0);
    return profile;
}

/* Either it failed and said so, or what it could not do without is there. */
static bool is_sound(const struct profile *profile, int r) {
    return r == -ENOMEM ||
           (r == 0 && streq(name_of(profile, 0), "outer") &&
            (profile->locations[0].line_count == 2 || has_comment(profile, "out of memory")));
}

TEST(any_allocation_may_fail) {
    assert_int_equal(file_write_atomic(map_path, 0600, map, strlen(map)), 0);
    struct symbol_scope scope = own;
    scope.perf_map_pid = JIT_PID;
    size_t position = 0;
    for (bool failed = true; failed; position++) {
        _cleanup_(profile_freep) struct profile *profile = mixed_profile();
        fail_allocation(position);
        int r = symbolize(profile, &scope, NULL);
        failed = allocation_failed();
        assert_true(is_sound(profile, r));
    }
    unlink(map_path);
    assert_true(position > 20);
}

#ifndef __SANITIZE_ADDRESS__ /* which ends the program when it cannot map memory */
/* Unlike the test above, this reaches the allocations within libdw. */
TEST(the_address_space_may_run_out) {
    for (size_t room = 0; room < 48 * MIB; room += room / 4 + 256 * KIB) {
        pid_t child = fork();
        if (child == 0) {
            struct profile *profile = mixed_profile();
            profile_location(profile, PROFILE_NONE, in_libc(), NULL, 0);
            struct buffer pages = {0};
            file_read("/proc/self/statm", KIB, &pages);
            rlim_t limit = strtoul(buffer_text(&pages), NULL, 10) * getpagesize() + room;
            setrlimit(RLIMIT_AS, &(struct rlimit){limit, limit});
            _exit(is_sound(profile, symbolize(profile, &own, NULL)) ? 42 : 1);
        }
        int status;
        assert_int_equal(waitpid(child, &status, 0), child);
        assert_int_equal(status, W_EXITCODE(42, 0));
    }
}
#endif

static bool count_down(void *left) {
    return (*(int *)left)-- <= 0;
}

TEST(it_can_be_cancelled_at_every_step) {
    int r = -ECANCELED, steps = 0;
    for (; r == -ECANCELED; steps++) {
        _cleanup_(profile_freep) struct profile *profile = mixed_profile();
        int left = steps;
        struct symbol_scope scope = own;
        scope.cancelled = count_down;
        scope.context = &left;
        r = symbolize(profile, &scope, NULL);
        assert_int_equal(r, left < 0 ? -ECANCELED : 0);
    }
    assert_true(steps > 5);
}

struct truncation {
    int fd, left;
};

static bool truncate_later(void *context) {
    struct truncation *truncation = context;
    if (truncation->left-- == 0)
        assert_int_equal(ftruncate(truncation->fd, 0), 0);
    return false;
}

TEST(a_file_may_be_truncated_while_it_is_read) {
    _cleanup_(buffer_done) struct buffer content = {0};
    assert_int_equal(file_read(own_path, 256 * MIB, &content), 0);
    for (int step = 3; step < 7; step++) {
        char path[] = "/tmp/profhttp-test-XXXXXX";
        _cleanup_(closep) int fd = mkstemp(path);
        assert_int_equal(fd_write_all(fd, content.data, content.size), 0);
        PROFILE(profile);
        add_mapped(profile, outer(), 0, path, "");
        struct symbol_scope scope = {.open_paths = true,
                                     .cancelled = truncate_later,
                                     .context = &(struct truncation){fd, step}};
        int r = symbolize(profile, &scope, NULL);
        unlink(path);
        assert_int_equal(r, 0);
        assert_true(profile->locations[0].line_count == 2 || has_comment(profile, "damaged"));
    }
}

int main(void) {
    if (!realpath("/proc/self/exe", own_path))
        return 1;
    snprintf(map_path, sizeof map_path, "/tmp/perf-%d.map", JIT_PID);
    dl_iterate_phdr(add_modules, NULL);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(inline_frames_come_first_with_their_lines),
        cmocka_unit_test(mappings_of_another_run_match_by_build_id_or_else_by_path),
        cmocka_unit_test(paths_and_bare_addresses_count_only_when_allowed),
        cmocka_unit_test(another_file_at_our_addresses_is_not_ours),
        cmocka_unit_test(names_that_are_there_stay),
        cmocka_unit_test(a_library_without_its_file_is_named_from_debug_files_or_from_memory),
        cmocka_unit_test(memory_that_is_gone_or_reused_gives_no_names),
        cmocka_unit_test(the_vdso_of_another_process_is_named_if_it_is_the_same),
        cmocka_unit_test(later_lines_of_a_perf_map_override_earlier_ones),
        cmocka_unit_test(a_perf_map_may_be_long_and_have_overlong_lines),
        cmocka_unit_test(only_a_regular_file_of_ours_is_a_perf_map),
        cmocka_unit_test(damaged_perf_maps_do_no_harm),
        cmocka_unit_test(any_allocation_may_fail),
#ifndef __SANITIZE_ADDRESS__
        cmocka_unit_test(the_address_space_may_run_out),
#endif
        cmocka_unit_test(it_can_be_cancelled_at_every_step),
        cmocka_unit_test(a_file_may_be_truncated_while_it_is_read),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
