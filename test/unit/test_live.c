/* The table of live samples. Each test leaves it empty. */
#include "parallel.h"

#include "preload/heap/allocator.h"
#include "preload/heap/countdown.h"
#include "preload/heap/live.h"
#include "preload/heap/peak.h"

static const uint64_t frames[] = {0x1234};
static const struct stack_total stack = {.frames = frames, .frame_count = 1};

/* The table's neighbours, which would bring the whole allocator with them. */
struct allocator_choice allocator_choice;

void peak_note_growth(int64_t growth) {
    (void)growth;
}

/* Blocks of this size are sure to be sampled, and so stand for themselves. */
#define SIZE 100

static void add(uintptr_t address) {
    live_add((void *)address, (struct live_block){&stack, SIZE, SOURCE_MALLOC});
}

/* As free() does it. */
static void release(uintptr_t address) {
    if (live_may_hold((void *)address))
        live_remove((void *)address);
}

static size_t dumped_blocks(void) {
    _cleanup_(buffer_done) struct buffer dump = {0};
    assert_int_equal(live_dump(&dump), 0);
    const char *count = startswith(buffer_text(&dump), "@ 0x1234\n  t*: ");
    return count ? strtoul(count, NULL, 10) : 0;
}

TEST(more_blocks_than_a_counter_of_the_filter_holds_are_all_found) {
    const uintptr_t stride = sizeof live_filter * KIB;
    for (uintptr_t i = 1; i <= 1000; i++)
        add(i * stride);
    assert_int_equal(dumped_blocks(), 1000);
    for (uintptr_t i = 1; i <= 1000; i++)
        release(i * stride);
    assert_false(live_has_samples());
}

TEST(a_block_whose_end_was_missed_gives_way_to_the_next_at_its_address) {
    add(4096);
    add(4096);
    assert_int_equal(live_estimate(SOURCE_MALLOC), SIZE);
    release(4096);
    assert_false(live_has_samples() || live_may_hold((void *)4096));
}

TEST(a_detached_sample_is_dumped_but_belongs_to_no_other_block) {
    add(4096);
    struct live_slot *slot = live_detach((void *)4096);
    add(4096);
    release(4096);
    assert_int_equal(dumped_blocks(), 1);
    live_reattach(slot);
    release(4096);
    assert_false(live_has_samples());
}

static void *churn(void *number) {
    for (uintptr_t i = 0; i < 100000; i++) {
        uintptr_t address = 8192 + 16 * (i % 64 * THREAD_COUNT + (uintptr_t)number);
        release(address);
        if (i < 100000 - 64)
            add(address);
    }
    return NULL;
}

TEST(threads_that_share_counters_leave_nothing_behind) {
    run_threads(churn);
    assert_int_equal(live_estimate(SOURCE_MALLOC), 0);
    assert_false(live_has_samples() || live_may_hold((void *)8192));
}

TEST(what_finds_no_room_is_counted) {
    const size_t count = 600000;
    for (uintptr_t i = 1; i <= count; i++)
        add(i * 16);
    assert_true(live_dropped() > 0);
    assert_int_equal(live_estimate(SOURCE_MALLOC) / SIZE + live_dropped(), count);
    live_forget_all();
    assert_false(live_has_samples() || live_dropped());
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(more_blocks_than_a_counter_of_the_filter_holds_are_all_found),
        cmocka_unit_test(a_block_whose_end_was_missed_gives_way_to_the_next_at_its_address),
        cmocka_unit_test(a_detached_sample_is_dumped_but_belongs_to_no_other_block),
        cmocka_unit_test(threads_that_share_counters_leave_nothing_behind),
        cmocka_unit_test(what_finds_no_room_is_counted),
    };
    countdown_init(1);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
