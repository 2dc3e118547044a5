#include "lib/profile/strip.h"
#include "profiles.h"

/* main > serve > (handle, with parse inlined) > libc's malloc > an unnamed frame of libc. */
static struct profile *server_profile(void) {
    struct profile *profile = cpu_profile();
    uint32_t app = add_mapping(profile, "/bin/app", "aa", 0x10000);
    uint32_t libc = add_mapping(profile, "/lib/libc.so.6", "bb", 0x70000);
    uint32_t main_frame = add_location(profile, app, 1, "main");
    CPU_SAMPLE(profile, 5, "worker", add_location(profile, libc, 0x20, ""),
               add_location(profile, libc, 0x10, "malloc"),
               add_location(profile, app, 3, "parse,handle"),
               add_location(profile, app, 2, "serve"), main_frame);
    CPU_SAMPLE(profile, 2, "worker", main_frame);
    profile_comment(profile, "Executable: app");
    return profile;
}

static void strip_by(struct profile **profile, enum strip_kind kind, const char *pattern) {
    _cleanup_(strip_rules_freep) struct strip_rules *rules = NULL;
    assert_int_equal(strip_rules_add(&rules, kind, pattern, NULL), 0);
    assert_int_equal(profile_strip(profile, rules, NULL), 0);
}

static void assert_stripped(enum strip_kind kind, const char *pattern, const char *expected) {
    OWNED profile = server_profile();
    strip_by(&profile, kind, pattern);
    assert_written(profile, "folded", expected);
}

TEST(by_mapping) {
    assert_stripped(STRIP_MAPPING, "libc.", "main 2\nmain;serve;handle;parse 5\n");
    assert_stripped(STRIP_MAPPING, "/", "[stripped] 7\n");
}

TEST(by_function_takes_single_inline_frames) {
    assert_stripped(STRIP_FUNCTION, "^(handle|main)$",
                    "[stripped] 2\nserve;parse;malloc;libc.so.6+0x1020 5\n");
    assert_stripped(STRIP_FUNCTION, "ars", "main 2\nmain;serve;handle;malloc;libc.so.6+0x1020 5\n");
}

TEST(below_cuts_at_the_outermost_match) {
    assert_stripped(STRIP_BELOW, "parse", "main 2\nmain;serve;handle 5\n");
    assert_stripped(STRIP_BELOW, "malloc|serve", "main 7\n");
    assert_stripped(STRIP_BELOW, "main", "[stripped] 7\n");
}

TEST(leaf_stops_at_the_first_frame_that_stays) {
    OWNED profile = server_profile();
    _cleanup_(strip_rules_freep) struct strip_rules *rules = NULL;
    assert_int_equal(strip_rules_add(&rules, STRIP_LEAF, "parse|serve", NULL), 0);
    assert_int_equal(strip_rules_add(&rules, STRIP_MAPPING, "libc", NULL), 0);
    assert_int_equal(profile_strip(&profile, rules, NULL), 0);
    assert_written(profile, "folded", "main 2\nmain;serve;handle 5\n");
}

TEST(what_matches_nothing_changes_nothing) {
    for (unsigned seed = 0; seed < 20; seed++) {
        OWNED profile = random_profile(seed, seed % 2);
        BYTES before = describe(profile);
        strip_by(&profile, STRIP_FUNCTION, "no such name");
        BYTES after = describe(profile);
        assert_string_equal(before.data, after.data);
    }
}

TEST(totals_hold) {
    for (unsigned seed = 0; seed < 100; seed++) {
        OWNED profile = random_profile(seed, false);
        int64_t total = total_of(profile, 1);
        strip_by(&profile, seed % (STRIP_LEAF + 1), "1");
        assert_int_equal(total_of(profile, 1), total);
    }
}

TEST(names_need_not_be_utf8) {
    OWNED profile = read_text("main;gr\xc3\xb6\xc3\x9f\xff;bad\xff name 1\n");
    strip_by(&profile, STRIP_FUNCTION, "^gr.\xc3\x9f|name$");
    assert_written(profile, "folded", "main 1\n");
}

TEST(bad_patterns_are_refused_with_their_place) {
    _cleanup_(strip_rules_freep) struct strip_rules *rules = NULL;
    struct error error = {0};
    assert_int_equal(strip_rules_add(&rules, STRIP_FUNCTION, "ab(c", &error), -EINVAL);
    assert_contains(error.message, "offset 4: missing closing parenthesis");
    assert_int_equal(strip_rules_add(&rules, STRIP_MAPPING, "", &error), -EINVAL);
    int r = 0;
    for (int i = 0; r == 0 && i < 1000; i++)
        r = strip_rules_add(&rules, STRIP_MAPPING, "x", &error);
    assert_contains(error.message, "more than 64 rules");
}

static void assert_gives_up(const char *pattern, size_t name_size, size_t name_count) {
    BYTES text = {0};
    for (size_t i = 0; i < name_count; i++) {
        for (size_t j = 0; j < name_size; j++)
            buffer_putc(&text, 'a');
        buffer_printf(&text, "!%zu 1\n", i);
    }
    OWNED profile = read_text(text.data);
    _cleanup_(strip_rules_freep) struct strip_rules *rules = NULL;
    struct error error = {0};
    assert_int_equal(strip_rules_add(&rules, STRIP_FUNCTION, pattern, &error), 0);
    assert_int_equal(profile_strip(&profile, rules, &error), -EINVAL);
    assert_contains(error.message, "too much work");
    assert_int_equal(profile->sample_count, name_count);
}

TEST(one_explosive_match_is_stopped) {
    assert_gives_up("^(a+)+$", 60, 1);
}

TEST(many_matches_that_are_each_within_the_limits_are_stopped) {
    assert_gives_up("^(a+)+$", 17, 100000);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(by_mapping),
        cmocka_unit_test(by_function_takes_single_inline_frames),
        cmocka_unit_test(below_cuts_at_the_outermost_match),
        cmocka_unit_test(leaf_stops_at_the_first_frame_that_stays),
        cmocka_unit_test(what_matches_nothing_changes_nothing),
        cmocka_unit_test(totals_hold),
        cmocka_unit_test(names_need_not_be_utf8),
        cmocka_unit_test(bad_patterns_are_refused_with_their_place),
        cmocka_unit_test(one_explosive_match_is_stopped),
        cmocka_unit_test(many_matches_that_are_each_within_the_limits_are_stopped),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
