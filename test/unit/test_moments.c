/* The times of samples, through all that is done to a profile. */
#include <inttypes.h>

#include "base/clock.h"
#include "lib/profile/combine.h"
#include "lib/profile/strip.h"
#include "profiles.h"

#define START (INT64_C(1700000000) * NS_PER_S)

static struct profile *profile_from(int64_t start_ms) {
    struct profile *profile = cpu_profile();
    profile->time_ns = START + start_ms * NS_PER_MS;
    profile->duration_ns = NS_PER_S;
    return profile;
}

/* One period of a function that main calls. Returns the sample. */
static uint32_t add_untimed(struct profile *profile, const char *function) {
    uint32_t frames[] = {profile_named_location(profile, function),
                         profile_named_location(profile, "main")};
    return profile_add_sample(profile, frames, 2, NULL, 0, (int64_t[]){1, CPU_PERIOD});
}

static void add_timed(struct profile *profile, const char *function, int64_t ms) {
    profile_add_moment(profile, add_untimed(profile, function), START + ms * NS_PER_MS, CPU_PERIOD);
}

static struct profile *example(void) {
    struct profile *profile = profile_from(0);
    add_timed(profile, "parse", 30);
    add_timed(profile, "render", 20);
    add_timed(profile, "parse", 10);
    return profile;
}

/* For each sample: its leaf, its count, and its times in milliseconds from START. */
static void assert_times(const struct profile *profile, const char *expected) {
    BYTES found = {0};
    for (size_t i = 0; i < profile->sample_count; i++) {
        uint32_t leaf = location_lines(profile, sample_frames(profile, i)[0])->function;
        buffer_printf(&found, "%s %" PRId64 ":",
                      profile_text(profile, function_name(profile, leaf)),
                      sample_values(profile, i)[0]);
        FOREACH_MOMENT(moment, profile, i) {
            buffer_printf(&found, " %" PRId64, (moment->time_ns - START) / NS_PER_MS);
            assert_int_equal(moment->weight, CPU_PERIOD);
        }
        buffer_putc(&found, '\n');
    }
    assert_string_equal(buffer_text(&found), expected);
}

TEST(pprof_keeps_times_in_any_order_and_before_the_start) {
    OWNED profile = example();
    add_timed(profile, "early", -5);
    add_untimed(profile, "untimed");
    OWNED copy = through(profile, "pprof");
    assert_times(copy, "parse 2: 30 10\nrender 1: 20\nearly 1: -5\nuntimed 1:\n");
}

TEST(pprof_keeps_random_times_to_the_microsecond) {
    for (unsigned seed = 0; seed < 50; seed++) {
        OWNED profile = random_profile(seed, seed % 2);
        unsigned chance = seed;
        for (size_t i = 0; i < profile->sample_count; i++)
            for (int count = rand_r(&chance) % 5; count > 0; count--)
                profile_add_moment(profile, i, START + (int64_t)rand_r(&chance) * 12345,
                                   (int64_t)rand_r(&chance) << 20);
        OWNED copy = through(profile, "pprof");
        assert_int_equal(copy->moment_count, profile->moment_count);
        for (size_t i = 0; i < profile->moment_count; i++) {
            const struct moment *original = &profile->moments[i];
            assert_int_equal(copy->moments[i].time_ns, original->time_ns / NS_PER_US * NS_PER_US);
            assert_int_equal(copy->moments[i].weight, original->weight);
            assert_int_equal(copy->moments[i].next, original->next);
        }
    }
}

TEST(a_negative_weight_is_refused) {
    OWNED profile = example();
    profile_add_moment(profile, 0, START, -1);
    BYTES file = write_as(profile, "pprof");
    struct error error = {0};
    OWNED copy = NULL;
    assert_int_equal(format_read(file.data, file.size, &error, &copy), -EINVAL);
    assert_contains(error.message, "negative weight");
}

TEST(without_its_times_a_profile_is_as_if_it_never_had_any) {
    OWNED dropped = example();
    profile_drop_moments(dropped);
    OWNED plain = profile_from(0);
    add_untimed(plain, "parse");
    add_untimed(plain, "render");
    add_untimed(plain, "parse");
    BYTES found = write_as(dropped, "pprof"), expected = write_as(plain, "pprof");
    assert_int_equal(found.size, expected.size);
    assert_memory_equal(found.data, expected.data, expected.size);
}

TEST(a_merge_keeps_the_clock_times_of_both) {
    OWNED sum = example();
    OWNED earlier = profile_from(-2000);
    add_timed(earlier, "parse", -1500);
    add_timed(earlier, "load", -1900);
    assert_int_equal(profile_merge(sum, earlier, NULL, 0, NULL), 0);
    OWNED copy = through(sum, "pprof");
    assert_times(copy, "parse 3: 30 10 -1500\nrender 1: 20\nload 1: -1900\n");
}

TEST(weight_without_times_never_takes_those_of_another_profile) {
    OWNED timed = example();
    OWNED untimed = profile_from(5000);
    add_untimed(untimed, "parse");
    OWNED sum = example();
    assert_int_equal(profile_merge(sum, untimed, NULL, 0, NULL), 0);
    assert_times(sum, "parse 3:\nrender 1: 20\n");
    assert_int_equal(profile_merge(untimed, timed, NULL, 0, NULL), 0);
    assert_times(untimed, "parse 3:\nrender 1: 20\n");
}

TEST(a_difference_has_no_times) {
    OWNED before = profile_from(0);
    add_timed(before, "parse", 5);
    OWNED after = example();
    OWNED change = NULL;
    assert_int_equal(profile_diff(before, after, NULL, &change), 0);
    assert_times(change, "parse 1:\nrender 1:\n");
}

TEST(stacks_that_stripping_makes_alike_share_their_times) {
    OWNED profile = example();
    add_timed(profile, "kept", 40);
    _cleanup_(strip_rules_freep) struct strip_rules *rules = NULL;
    assert_int_equal(strip_rules_add(&rules, STRIP_FUNCTION, "parse|render", NULL), 0);
    assert_int_equal(profile_strip(&profile, rules, NULL), 0);
    assert_times(profile, "main 3: 30 10 20\nkept 1: 40\n");
}

TEST(speedscope_divides_a_value_exactly_and_in_the_order_of_time) {
    OWNED profile = example();
    sample_values(profile, 0)[1] = 7;
    sample_values(profile, 1)[1] = 5;
    add_untimed(profile, "untimed");
    BYTES text = write_as(profile, "speedscope");
    assert_contains(text.data, "[{\"name\":\"parse\"},{\"name\":\"main\"},{\"name\":\"render\"},");
    assert_contains(text.data,
                    "\"samples\":[[1,0],[1,2],[1,0],[1,3]],\"weights\":[4,5,3,10000000]");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pprof_keeps_times_in_any_order_and_before_the_start),
        cmocka_unit_test(pprof_keeps_random_times_to_the_microsecond),
        cmocka_unit_test(a_negative_weight_is_refused),
        cmocka_unit_test(without_its_times_a_profile_is_as_if_it_never_had_any),
        cmocka_unit_test(a_merge_keeps_the_clock_times_of_both),
        cmocka_unit_test(weight_without_times_never_takes_those_of_another_profile),
        cmocka_unit_test(a_difference_has_no_times),
        cmocka_unit_test(stacks_that_stripping_makes_alike_share_their_times),
        cmocka_unit_test(speedscope_divides_a_value_exactly_and_in_the_order_of_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
