/* This program is linked with the older kind of hash table alone; libc has the GNU kind. */
#include "unit.h"

#include <dlfcn.h>

#include "base/dynsym.h"
#include "base/macro.h"

_export_ int exported_by_the_test;

static const struct link_map *object_of(void *library) {
    struct link_map *map = NULL;
    assert_true(library && dlinfo(library, RTLD_DI_LINKMAP, &map) == 0);
    return map;
}

TEST(symbols_are_where_the_loader_finds_them) {
    static const char *const names[] = {"malloc", "free", "sigaction", "gnu_get_libc_version"};
    void *library = dlopen("libc.so.6", RTLD_NOW);
    const struct link_map *libc = object_of(library);
    for (size_t i = 0; i < ELEMENTSOF(names); i++)
        assert_int_equal(libc->l_addr + dynsym_find(libc, names[i])->st_value,
                         (uintptr_t)dlsym(library, names[i]));
}

TEST(other_names_are_not_found) {
    const struct link_map *libc = object_of(dlopen("libc.so.6", RTLD_NOW));
    /* Enough to meet empty buckets and full ones. */
    for (char name[] = "malloc_\1\1"; name[7] < 64; name[7]++)
        for (name[8] = 0; name[8] < 64; name[8]++)
            assert_null(dynsym_find(libc, name));
    assert_null(dynsym_find(libc, ""));
}

TEST(the_program_defines_its_exports_and_not_its_imports) {
    const struct link_map *program = dynsym_program();
    assert_ptr_equal(program, object_of(dlopen(NULL, RTLD_NOW)));
    assert_ptr_equal(program, dynsym_self());
    assert_int_equal(program->l_addr + dynsym_find(program, "exported_by_the_test")->st_value,
                     (uintptr_t)&exported_by_the_test);
    assert_null(dynsym_find(program, "dlinfo"));
}

/* The vdso is among the objects searched, and its dynamic section is not relocated. */
TEST(the_first_definer_is_found) {
    const struct link_map *libc = dynsym_definer(dynsym_program(), "gnu_get_libc_version");
    assert_ptr_equal(libc, object_of(dlopen("libc.so.6", RTLD_NOW)));
    assert_null(dynsym_definer(libc->l_next, "gnu_get_libc_version"));
    assert_null(dynsym_definer(dynsym_program(), "defined_nowhere"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(symbols_are_where_the_loader_finds_them),
        cmocka_unit_test(other_names_are_not_found),
        cmocka_unit_test(the_program_defines_its_exports_and_not_its_imports),
        cmocka_unit_test(the_first_definer_is_found),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
