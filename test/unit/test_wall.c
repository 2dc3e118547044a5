/* How wall captures account for each thread's time, against a fake host. */
#include "unit.h"

#include "base/clock.h"
#include "fake_host.h"

#define PERIOD (10 * NS_PER_MS)
#define WALL_CAPTURE(name)                                                                         \
    _cleanup_(capture_freep) struct capture *name =                                                \
        fake_start((struct capture_options){CAPTURE_WALL, PERIOD})

enum {
    READING = CODE + 1,
    WRITING,
    COMPUTING
};

/* Within half a tick for each change of state, and the rounding to whole periods. */
#define assert_about(ns, ms)                                                                       \
    assert_in_range(ns, (ms)*NS_PER_MS - 2 * PERIOD, (ms)*NS_PER_MS + 2 * PERIOD)

static struct fake_thread *add_thread(uint64_t blocked_at) {
    struct fake_thread *thread = &fake.threads[fake.slots++];
    *thread = (struct fake_thread){100 + (pid_t)fake.slots, .blocked_at = blocked_at};
    return thread;
}

TEST(a_blocked_thread_is_read_once_each_time_that_it_blocks) {
    struct fake_thread *thread = add_thread(READING);
    WALL_CAPTURE(capture);
    fake_run(NS_PER_S);
    thread->cpu_ns++;
    thread->blocked_at = WRITING;
    fake_run(3 * NS_PER_S);
    assert_about(amount_at(capture, READING), 1000);
    assert_about(amount_at(capture, WRITING), 3000);
    assert_int_equal(thread->stack_reads, 2);
}

TEST(running_time_goes_to_the_next_sample_of_the_thread) {
    struct fake_thread *thread = add_thread(0), *unsampled = add_thread(0);
    WALL_CAPTURE(capture);
    fake_run(NS_PER_S);
    fake_sample(CAPTURE_CPU, thread->tid, COMPUTING, PERIOD);
    assert_about(amount_at(capture, COMPUTING), 1000);
    assert_about(amount_at(capture, MARKER_FRAME(MARKER_RUNNING)), 1000);
    assert_true(thread->stack_reads == 0 && unsampled->stack_reads == 0);
}

TEST(a_thread_counts_from_its_start_to_its_end_even_if_its_slot_is_reused) {
    WALL_CAPTURE(capture);
    fake_run(NS_PER_S);
    struct fake_thread *thread = add_thread(READING);
    fake_run(2 * NS_PER_S);
    *thread = (struct fake_thread){thread->tid + 1, .blocked_at = WRITING};
    fake_run(NS_PER_S);
    thread->tid = 0;
    fake_run(NS_PER_S);
    assert_about(amount_at(capture, READING) + amount_at(capture, MARKER_FRAME(MARKER_RUNNING)),
                 2000);
    assert_about(amount_at(capture, WRITING), 1000);
}

TEST(a_stack_that_changed_while_it_was_read_is_cut) {
    add_thread(READING)->wakes_when_read = true;
    WALL_CAPTURE(capture);
    fake_run(NS_PER_S);
    assert_about(amount_at(capture, READING), 1000);
    assert_true(has_comment(capture, "they are under [cut]"));
}

TEST(idle_threads_are_looked_at_in_turns_and_lose_no_time) {
    for (int i = 0; i < FAKE_THREADS_MAX; i++)
        add_thread(READING);
    struct fake_thread *thread = &fake.threads[300];
    WALL_CAPTURE(capture);
    fake_run(NS_PER_S);
    assert_in_range(thread->clock_reads, 10, 30);
    assert_int_equal(amount_at(capture, READING), FAKE_THREADS_MAX * NS_PER_S);
}

TEST(without_proc_a_blocked_thread_is_unavailable) {
    fake.has_no_proc = true;
    add_thread(READING);
    WALL_CAPTURE(capture);
    fake_run(NS_PER_S);
    assert_about(amount_at(capture, MARKER_FRAME(MARKER_UNAVAILABLE)), 1000);
    assert_true(has_comment(capture, "stacks of blocked threads are unavailable"));
}

int main(void) {
#define CASE(test) cmocka_unit_test_setup_teardown(test, fake_setup, fake_teardown)
    const struct CMUnitTest tests[] = {
        CASE(a_blocked_thread_is_read_once_each_time_that_it_blocks),
        CASE(running_time_goes_to_the_next_sample_of_the_thread),
        CASE(a_thread_counts_from_its_start_to_its_end_even_if_its_slot_is_reused),
        CASE(a_stack_that_changed_while_it_was_read_is_cut),
        CASE(idle_threads_are_looked_at_in_turns_and_lose_no_time),
        CASE(without_proc_a_blocked_thread_is_unavailable),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
