/* The heap's table of stacks. It never shrinks, so each test goes on from the one before. */
#include "parallel.h"

#include "preload/heap/totals.h"

#define DEPTH 128
#define SHARED_STACKS 2000

/* Its innermost frames depend on `inner` alone. */
static struct stack_total *find(uint64_t inner, uint64_t outer, size_t depth) {
    uint64_t frames[DEPTH];
    for (size_t i = 0; i < depth; i++)
        frames[i] = 4096 + (i + 1 < depth ? inner : outer);
    return totals_find(frames, depth);
}

static uint64_t sum_of_bytes(void) {
    struct heap_total total;
    uint64_t sum = 0;
    for (size_t cursor = 0; totals_next(&cursor, &total);)
        sum += total.bytes;
    return sum;
}

static void *count_shared_stacks(void *number) {
    (void)number;
    for (uint64_t i = 0; i < SHARED_STACKS; i++)
        find(0, i, 10)->bytes++;
    return NULL;
}

TEST(threads_that_race_share_one_entry_for_a_stack) {
    run_threads(count_shared_stacks);
    for (uint64_t i = 0; i < SHARED_STACKS; i++) {
        const struct stack_total *total = find(0, i, 10);
        assert_int_equal(total->bytes, THREAD_COUNT);
        assert_int_equal(total->frame_count, 10);
        assert_int_equal(total->frames[9], 4096 + i);
    }
    assert_false(totals_overflowed());
    totals_reset();
    assert_int_equal(sum_of_bytes(), 0);
}

TEST(once_nearly_full_new_stacks_keep_their_innermost_frames) {
    uint64_t added = 0;
    for (; !totals_overflowed(); added++)
        find(1, added, DEPTH)->bytes++;
    assert_in_range(added, 10000, 50000);
    assert_int_equal(sum_of_bytes(), added);

    const struct stack_total *shortened = find(2, 0, DEPTH);
    assert_ptr_equal(shortened, find(2, 1, DEPTH));
    assert_in_range(shortened->frame_count, 2, 8);
    assert_int_equal(shortened->frames[0], 4096 + 2);
    assert_int_equal(shortened->frames[shortened->frame_count - 1], HEAP_FRAME_CUT);
    assert_int_equal(find(1, 0, DEPTH)->frame_count, DEPTH);
}

TEST(a_shortened_stack_keeps_the_interpreters_frames) {
    uint64_t frames[DEPTH], interpreted = (uint64_t)TAG_INTERPRETED << ADDRESS_BITS;
    for (size_t i = 0; i < DEPTH; i++)
        frames[i] = i % 10 == 9 ? interpreted | i : 8192 + i;
    const struct stack_total *shortened = totals_find(frames, DEPTH);
    assert_in_range(shortened->frame_count, 3, 8);
    assert_int_equal(shortened->frames[0], interpreted | 9);
    assert_int_equal(shortened->frames[1], interpreted | 19);
    assert_int_equal(shortened->frames[shortened->frame_count - 1], HEAP_FRAME_CUT);
}

static void *flood(void *number) {
    for (uint64_t i = 0; i < 30000; i++)
        find(3 + i * THREAD_COUNT + (uintptr_t)number, 0, 2 + i % (DEPTH - 1))->bytes++;
    return NULL;
}

TEST(a_full_table_still_counts_everything) {
    totals_reset();
    run_threads(flood);
    assert_int_equal(sum_of_bytes(), THREAD_COUNT * 30000);
    const struct stack_total *rest = find(1 << 30, 0, DEPTH);
    size_t cursor = 0;
    for (struct heap_total total; totals_next(&cursor, &total);)
        assert_true(cursor <= UINT16_MAX);
    assert_int_equal(rest->frame_count, 1);
    assert_int_equal(rest->frames[0], HEAP_FRAME_CUT);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(threads_that_race_share_one_entry_for_a_stack),
        cmocka_unit_test(once_nearly_full_new_stacks_keep_their_innermost_frames),
        cmocka_unit_test(a_shortened_stack_keeps_the_interpreters_frames),
        cmocka_unit_test(a_full_table_still_counts_everything),
    };
    return totals_init() < 0 || cmocka_run_group_tests(tests, NULL, NULL);
}
