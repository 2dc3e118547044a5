/* The collector and its captures, against a fake host. */
#include "unit.h"

#include "core/collect/collector.h"
#include "fake_host.h"

#define CAPTURE _cleanup_(capture_freep) struct capture *
#define START(...) fake_start((struct capture_options){__VA_ARGS__})
#define MS NS_PER_MS
#define LOST MARKER_FRAME(MARKER_LOST)

TEST(the_sampler_runs_at_the_highest_rate_and_stops_with_the_last_capture) {
    CAPTURE slow = START(CAPTURE_CPU, 10 * MS);
    CAPTURE fast = START(CAPTURE_CPU, 2 * MS);
    CAPTURE wall = START(CAPTURE_WALL, 1 * MS);
    assert_true(fake.rates.timer_period_ns == 1 * MS && fake.rates.precise_period_ns == 2 * MS);
    capture_end(wall);
    capture_end(fast);
    assert_int_equal(fake.rates.timer_period_ns, 10 * MS);
    capture_end(slow);
    assert_true(fake.rates.timer_period_ns == 0 && fake.rates.precise_period_ns == 0);
}

TEST(a_slower_capture_sees_every_thread_that_takes_turns) {
    CAPTURE slow = START(CAPTURE_CPU, 10 * MS);
    CAPTURE fast = START(CAPTURE_CPU, 5 * MS);
    for (int i = 0; i < 20; i++) {
        fake_sample(CAPTURE_CPU, 1, CODE + 1, 5 * MS);
        fake_sample(CAPTURE_CPU, 2, CODE + 2, 5 * MS);
    }
    for (uint64_t frame = CODE + 1; frame <= CODE + 2; frame++) {
        assert_int_equal(amount_at(slow, frame), 100 * MS);
        assert_int_equal(amount_at(fast, frame), 100 * MS);
    }
    assert_int_equal(store_count(), 2);
}

TEST(a_capture_has_only_what_happened_while_it_ran) {
    CAPTURE outer = START(CAPTURE_CPU, MS);
    fake_sample(CAPTURE_CPU, 1, CODE, 1 * MS);
    CAPTURE inner = START(CAPTURE_CPU, MS, 3 * NS_PER_S);
    fake_sample(CAPTURE_CPU, 1, CODE, 2 * MS);
    fake_run(3 * NS_PER_S - 1);
    assert_false(capture_has_ended(inner));
    fake_run(NS_PER_S);
    assert_true(capture_has_ended(inner) && has_comment(inner, "Sampling time (s): 3"));
    fake_sample(CAPTURE_CPU, 1, CODE, 4 * MS);
    assert_int_equal(amount_at(outer, CODE), 7 * MS);
    assert_int_equal(amount_at(inner, CODE), 2 * MS);
}

TEST(an_object_stands_for_its_period_and_stays_out_of_other_kinds) {
    CAPTURE cpu = START(CAPTURE_CPU, 1);
    CAPTURE objects = START(CAPTURE_OBJECT, 100);
    assert_int_equal(fake.rates.object_interval, 100);
    fake_sample(CAPTURE_OBJECT, 1, CODE, 48);
    assert_int_equal(amount_at(objects, CODE), 4800);
    assert_int_equal(amount_at(cpu, CODE), 0);
}

TEST(what_was_dropped_or_never_sampled_is_counted_as_lost) {
    CAPTURE capture = START(CAPTURE_CPU, 10 * MS);
    fake_sample(CAPTURE_CPU, 1, CODE, 900 * MS);
    fake.dropped[CAPTURE_CPU] = 50 * MS;
    fake.cpu_ns = 1000 * MS;
    assert_int_equal(amount_at(capture, LOST), 50 * MS);
    assert_true(has_comment(capture, "faster than they could be collected"));
    assert_false(has_comment(capture, "SIGPROF blocked"));

    fake.cpu_ns = 2000 * MS;
    assert_int_equal(amount_at(capture, LOST), 1100 * MS);
    assert_true(has_comment(capture, "SIGPROF blocked"));
}

TEST(an_address_that_holds_no_code_cuts_the_stack) {
    CAPTURE capture = START(CAPTURE_CPU, MS);
    fake_sample(CAPTURE_CPU, 1, CODE, MS);
    fake_caller(3 * CODE);
    assert_int_equal(amount_at(capture, CODE), MS);
    assert_true(has_comment(capture, "Warning: 1 of 1 samples"));
}

TEST(code_that_is_gone_stays_as_a_leaf_and_on_the_way_to_the_root) {
    CAPTURE capture = START(CAPTURE_CPU, MS);
    fake_sample(CAPTURE_CPU, 1, 3 * CODE, MS);
    fake_caller(4 * CODE);
    fake_caller(CODE);
    assert_int_equal(amount_at(capture, 3 * CODE), MS);
    assert_false(has_comment(capture, "Warning"));

    fake_sample(CAPTURE_CPU, 1, 3 * CODE, MS);
    fake_caller(4 * CODE);
    fake_caller(CODE);
    fake_caller(MARKER_FRAME(MARKER_CUT));
    assert_int_equal(amount_at(capture, 3 * CODE), 2 * MS);
    assert_true(has_comment(capture, "Warning: 1 of 2 samples"));
}

TEST(one_capture_at_a_time_is_guarded_unless_forced) {
    CAPTURE first = START(CAPTURE_CPU, MS, .guarded = true);
    assert_true(fake.heap_paused);
    struct capture *refused;
    assert_int_equal(capture_start(&first->options, NULL, &refused), -EBUSY);
    CAPTURE second = START(CAPTURE_CPU, MS, .guarded = true, .force = true);
    assert_true(capture_has_ended(first) && fake.heap_paused);
    capture_end(second);
    assert_false(fake.heap_paused);
}

TEST(a_capture_that_cannot_start_leaves_nothing_behind) {
    struct capture_options options = {CAPTURE_CPU, MS, NEVER, .guarded = true, .ended_fd = -1};
    struct capture *capture;
    struct error error;
    fake.rates_error = -ENOMEM;
    assert_int_equal(capture_start(&options, &error, &capture), -EIO);
    assert_non_null(strstr(error.message, "cannot start sampling"));
    assert_true(collector.count == 0 && !fake.heap_paused && fake.rates.timer_period_ns == 0);
}

/* As the collector's thread would, in the middle of a report. */
static void collect_meanwhile(void) {
    assert_true(lock_acquire_until(&collector.lock, 0));
    for (int i = 0; i < 50; i++)
        fake_sample(CAPTURE_CPU, 1, CODE + i, MS);
    collector_drain();
    lock_release(&collector.lock);
}

TEST(the_collector_goes_on_while_a_report_is_made) {
    CAPTURE capture = START(CAPTURE_CPU, MS);
    fake_sample(CAPTURE_CPU, 1, CODE, MS);
    fake.on_modules_update = collect_meanwhile;
    assert_int_equal(amount_at(capture, CODE), 1 * MS);
    assert_int_equal(amount_at(capture, CODE), 2 * MS);
}

int main(void) {
#define CASE(test) cmocka_unit_test_setup_teardown(test, fake_setup, fake_teardown)
    const struct CMUnitTest tests[] = {
        CASE(the_sampler_runs_at_the_highest_rate_and_stops_with_the_last_capture),
        CASE(a_slower_capture_sees_every_thread_that_takes_turns),
        CASE(a_capture_has_only_what_happened_while_it_ran),
        CASE(an_object_stands_for_its_period_and_stays_out_of_other_kinds),
        CASE(what_was_dropped_or_never_sampled_is_counted_as_lost),
        CASE(an_address_that_holds_no_code_cuts_the_stack),
        CASE(code_that_is_gone_stays_as_a_leaf_and_on_the_way_to_the_root),
        CASE(one_capture_at_a_time_is_guarded_unless_forced),
        CASE(a_capture_that_cannot_start_leaves_nothing_behind),
        CASE(the_collector_goes_on_while_a_report_is_made),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
