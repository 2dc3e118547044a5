#include "lib/profile/combine.h"
#include "profiles.h"

/* One run of a program: main calls work and an unnamed function. */
static struct profile *run_of(const char *build_id, uint64_t start, uint64_t work_offset,
                              int64_t work, int64_t other) {
    struct profile *profile = cpu_profile();
    uint32_t app = add_mapping(profile, "/bin/app", build_id, start);
    uint32_t main_frame = add_location(profile, app, 0x10, "main");
    struct label labels[] = {{profile_string(profile, "thread"), profile_string(profile, "app")},
                             {.key = profile_string(profile, "tid"), .number = (int64_t)start}};
    uint32_t stacks[][2] = {{add_location(profile, app, work_offset, "work"), main_frame},
                            {add_location(profile, app, 0x500, ""), main_frame}};
    profile_add_sample(profile, stacks[0], 2, labels, 2, (int64_t[]){work, work * CPU_PERIOD});
    if (other > 0)
        profile_add_sample(profile, stacks[1], 2, labels, 2,
                           (int64_t[]){other, other * CPU_PERIOD});
    return profile;
}

static struct profile *diff(const struct profile *before, const struct profile *after) {
    struct profile *change = NULL;
    assert_int_equal(profile_diff(before, after, NULL, &change), 0);
    return change;
}

TEST(merge_adds_weights_spans_times_and_keeps_comments_once) {
    OWNED first = run_of("aa", 0x10000, 0x20, 3, 1);
    OWNED second = run_of("aa", 0x10000, 0x20, 4, 0);
    first->time_ns = 1000;
    second->time_ns = 900;
    first->duration_ns = second->duration_ns = 50;
    profile_comment(first, "both");
    profile_comment(second, "second");
    profile_comment(second, "both");
    OWNED sum = profile_new();
    assert_int_equal(profile_merge(sum, first, NULL, 0, NULL), 0);
    assert_int_equal(profile_merge(sum, second, NULL, 0, NULL), 0);
    assert_written(sum, "folded", "main;app+0x1500 1\nmain;work 7\n");
    assert_int_equal(sum->sample_count, 2);
    assert_int_equal(sum->comment_count, 2);
    assert_int_equal(sum->time_ns, 900);
    assert_int_equal(sum->duration_ns, 150);
}

TEST(a_merge_has_one_sampling_time) {
    OWNED first = read_text("mz_fg_version: 1\nSampling time (s): 2\n");
    OWNED second = read_text("mz_fg_version: 1\nSampling time (s): 3.5\n");
    assert_int_equal(profile_merge(first, second, NULL, 0, NULL), 0);
    assert_int_equal(first->comment_count, 1);
    assert_string_equal(profile_text(first, first->comments[0]), "Sampling time (s): 3.5");
}

TEST(merge_into_nothing_is_a_copy) {
    for (unsigned seed = 0; seed < 20; seed++) {
        OWNED profile = random_profile(seed, seed % 2);
        OWNED copy = profile_new();
        assert_int_equal(profile_merge(copy, profile, NULL, 0, NULL), 0);
        BYTES expected = describe(profile), found = describe(copy);
        assert_string_equal(found.data, expected.data);
    }
}

TEST(merged_snapshots_have_no_duration) {
    OWNED first = random_profile(1, true);
    OWNED second = random_profile(2, true);
    assert_int_equal(profile_merge(first, second, NULL, 0, NULL), 0);
    assert_int_equal(first->duration_ns, 0);
}

TEST(merge_labels_replace_those_of_the_same_key) {
    OWNED source = run_of("aa", 0x10000, 0x20, 3, 0);
    OWNED sum = profile_new();
    struct merge_label labels[] = {{"pid", NULL, 42}, {"thread", "other"}};
    assert_int_equal(profile_merge(sum, source, labels, 2, NULL), 0);
    BYTES text = describe(sum);
    assert_contains(text.data, "30000000 tid=/65536 pid=/42 thread=other/0  at");
}

TEST(a_mapping_claims_names_only_if_both_had_them) {
    OWNED named = run_of("aa", 0x10000, 0x20, 3, 0);
    OWNED unnamed = run_of("aa", 0x10000, 0x20, 3, 1);
    named->mappings[0].has_functions = true;
    assert_int_equal(profile_merge(named, unnamed, NULL, 0, NULL), 0);
    assert_false(named->mappings[0].has_functions);
}

TEST(different_kinds_do_not_combine) {
    OWNED cpu = random_profile(1, false);
    OWNED heap = random_profile(1, true);
    OWNED change = NULL;
    struct error error = {0};
    assert_int_equal(profile_merge(cpu, heap, NULL, 0, &error), -EINVAL);
    assert_contains(error.message, "cpu/nanoseconds against alloc_objects/count");
    assert_int_equal(profile_diff(cpu, heap, &error, &change), -EINVAL);
}

TEST(a_profile_does_not_differ_from_itself) {
    for (unsigned seed = 0; seed < 20; seed++) {
        OWNED profile = random_profile(seed, seed % 2);
        OWNED change = diff(profile, profile);
        assert_int_equal(change->sample_count, 0);
    }
}

TEST(two_runs_line_up_in_every_format) {
    static const char *const formats[] = {"pprof", "mzfg", "folded", "legacy"};
    OWNED before = run_of("aa", 0x10000, 0x20, 3, 9);
    OWNED after = run_of("aa", 0x50000, 0x20, 5, 9);
    OWNED change = diff(before, after);
    assert_int_equal(change->mapping_count, 1);
    assert_int_equal(change->locations[sample_frames(change, 0)[0]].address, 0x50020);
    for (size_t i = 0; i < ELEMENTSOF(formats); i++) {
        OWNED copy = through(change, formats[i]);
        assert_int_equal(copy->sample_count, 1);
        assert_int_equal(total_of(copy, 0), 2);
    }
}

TEST(two_builds_line_up_by_name) {
    OWNED before = run_of("aa", 0x10000, 0x20, 8, 0);
    OWNED after = run_of("bb", 0x50000, 0x90, 5, 0);
    OWNED change = diff(before, after);
    assert_int_equal(change->sample_count, 1);
    assert_written(change, "folded", "main;work -3\n");
}

TEST(mzfg_shows_growth_by_function_and_counts_the_rest) {
    OWNED before = run_of("aa", 0x10000, 0x20, 3, 9);
    OWNED after = run_of("aa", 0x50000, 0x24, 5, 1);
    OWNED change = diff(before, after);
    OWNED copy = through(change, "mzfg");
    assert_written(copy, "folded", "main;work 2\n");
    BYTES text = describe(copy);
    assert_contains(text.data, "Stacks that shrank, not shown: 1");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(merge_adds_weights_spans_times_and_keeps_comments_once),
        cmocka_unit_test(a_merge_has_one_sampling_time),
        cmocka_unit_test(merge_into_nothing_is_a_copy),
        cmocka_unit_test(merged_snapshots_have_no_duration),
        cmocka_unit_test(merge_labels_replace_those_of_the_same_key),
        cmocka_unit_test(a_mapping_claims_names_only_if_both_had_them),
        cmocka_unit_test(different_kinds_do_not_combine),
        cmocka_unit_test(a_profile_does_not_differ_from_itself),
        cmocka_unit_test(two_runs_line_up_in_every_format),
        cmocka_unit_test(two_builds_line_up_by_name),
        cmocka_unit_test(mzfg_shows_growth_by_function_and_counts_the_rest),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
