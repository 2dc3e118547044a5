/* Which part of the history a range of real time means. */
#include "unit.h"

#include "base/clock.h"
#include "core/sources/history_range.h"
#include "fake_host.h"

#define DAY (86400 * NS_PER_S)

TEST(the_last_minute_stays_the_same_when_the_clock_steps) {
    for (int64_t days = 20000; days < 20003; days++) {
        fake.real_time_offset = days * DAY;
        int64_t now = clock_ns(CLOCK_REALTIME);
        struct held_range held;
        struct time_range last_minute = {now - 60 * NS_PER_S, now};
        assert_int_equal(history_clip(last_minute, 0, NULL, &held), 0);
        assert_true(held.from_ns == fake.now - 60 * NS_PER_S && held.to_ns == fake.now);
        assert_true(held.to_ns + held.to_real_ns == now && held.missing_before_ns == 0);
    }
}

TEST(a_range_is_cut_to_what_is_held_or_refused_with_that) {
    fake.real_time_offset = 20000 * DAY - fake.now;
    int64_t now = clock_ns(CLOCK_REALTIME), held_since = fake.now - 10 * NS_PER_S;
    struct held_range held;
    struct error error;
    assert_int_equal(history_clip((struct time_range){0, INT64_MAX}, held_since, NULL, &held), 0);
    assert_true(held.from_ns == held_since && held.to_ns == fake.now);
    assert_true(held.missing_before_ns > 0 && held.missing_after_ns > 0);

    struct time_range too_early = {0, now - 10 * NS_PER_S};
    assert_int_equal(history_clip(too_early, held_since, &error, &held), -EINVAL);
    assert_non_null(strstr(error.message, "2024-10-03T23:59:50Z to 2024-10-04T00:00:00Z"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(the_last_minute_stays_the_same_when_the_clock_steps, fake_setup),
        cmocka_unit_test_setup(a_range_is_cut_to_what_is_held_or_refused_with_that, fake_setup),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
