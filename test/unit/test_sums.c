/* The store of stacks, and a capture's sums over it. */
#include "unit.h"

#include "core/collect/sums.h"
#include "failing_allocator.h"

#define TABLE _cleanup_(sums_done) struct sums
#define DEPTH 512

static const int64_t one[2] = {1, 10};

static int store_is_empty(void **state) {
    (void)state;
    return (int)store_count();
}

/* Its innermost frames depend on `inner` alone. */
static void add_deep(struct sums *sums, uint64_t inner, uint64_t outer) {
    uint64_t frames[DEPTH] = {inner, [DEPTH - 1] = outer};
    _cleanup_(stack_unrefp) struct stack *stack = stack_intern(frames, DEPTH);
    sums_add(sums, &(struct origin){stack}, one);
}

static void assert_total(const struct sums *sums, int64_t count) {
    int64_t totals[2] = {sums->lost[0], sums->lost[1]};
    for (size_t i = 0; i < sums->count; i++) {
        const struct stack *stack = sums->items[i].origin.stack;
        assert_true(stack_depth(stack) == DEPTH ||
                    (stack_ends_in(stack, MARKER_CUT) && sums->shortened));
        totals[0] += sums->items[i].values[0];
        totals[1] += sums->items[i].values[1];
    }
    assert_int_equal(totals[0], count * one[0]);
    assert_int_equal(totals[1], count * one[1]);
}

TEST(origins_that_differ_in_anything_stay_apart) {
    static const uint64_t frames[] = {1, 2, 0}, cut[] = {1, 2, MARKER_FRAME(MARKER_CUT)};
    const struct origin origins[] = {
        {stack_intern(frames, 2)},
        {stack_intern(frames, 3)},
        {stack_intern(frames + 1, 2)},
        {stack_intern(cut, 3)},
        {stack_of_marker(MARKER_RUNNING)},
        {stack_intern(frames, 2), NULL, 7, "one"},
        {stack_intern(frames, 2), NULL, 8, "one"},
        {stack_intern(frames, 2), NULL, 8, "fifteen letters"},
        {stack_intern(frames, 2), labels_intern("k\0v", 4)},
        {stack_intern(frames, 2), labels_intern("k\0w", 4)},
    };
    assert_int_equal(store_count(), 5 + 2);
    assert_memory_equal(origins[2].stack->frames, frames + 1, 2 * sizeof *frames);
    assert_memory_equal(origins[9].labels->text, "k\0w", 4);

    TABLE sums = {0};
    for (size_t i = 0; i < 3 * ELEMENTSOF(origins); i++)
        sums_add(&sums, &origins[i % ELEMENTSOF(origins)], one);
    assert_int_equal(sums.count, ELEMENTSOF(origins));
    for (size_t i = 0; i < sums.count; i++) {
        assert_true(sums.items[i].values[0] == 3 && sums.items[i].values[1] == 30);
        assert_memory_equal(&sums.items[i].origin, &origins[i], sizeof *origins);
        stack_unref(origins[i].stack);
        labels_unref(origins[i].labels);
    }
}

TEST(a_stack_is_kept_once_and_until_its_last_table_ends) {
    struct sums first = {0};
    TABLE second = {0};
    for (int i = 0; i < 1000; i++) {
        add_deep(&first, i, 0);
        add_deep(&second, i / 2, 0);
    }
    assert_int_equal(store_count(), 1000);
    sums_done(&first);
    assert_int_equal(store_count(), 500);
    assert_total(&second, 1000);
}

TEST(a_copy_stays_as_it_was) {
    TABLE sums = {0};
    struct sums copy;
    add_deep(&sums, 0, 0);
    assert_int_equal(sums_copy(&sums, &copy), 0);
    for (int i = 0; i < 1000; i++)
        add_deep(&sums, i, 0);
    assert_total(&copy, 1);
    free(copy.items);
}

TEST(memory_is_bounded_and_totals_are_kept) {
    TABLE sums = {0};
    int64_t added = 0;
    while (!sums.shortened)
        add_deep(&sums, 0, added++);
    assert_int_equal(sums.lost[0], 0);
    assert_true(added > 5000);
    while (sums.lost[0] < 100)
        add_deep(&sums, added++, 0);
    assert_true(sums.size <= SUMS_SIZE_MAX);
    assert_int_equal(store_count(), sums.count);

    /* A stack that is known still counts as itself. */
    add_deep(&sums, 0, 0);
    assert_int_equal(sums.lost[0], 100);
    assert_total(&sums, added + 1);
}

TEST(a_failed_allocation_loses_no_weight) {
    for (size_t position = 0;; position++) {
        TABLE sums = {0};
        fail_allocation(position);
        for (int i = 0; i < 100; i++)
            add_deep(&sums, i, 0);
        bool failed = allocation_failed();
        assert_total(&sums, 100);
        if (!failed)
            break;
    }
}

TEST(sums_saturate) {
    TABLE sums = {0};
    _cleanup_(stack_unrefp) struct stack *stack = stack_of_marker(MARKER_LOST);
    for (int i = 0; i < 2; i++)
        sums_add(&sums, &(struct origin){stack}, (int64_t[]){INT64_MAX, 1});
    assert_true(sums.items[0].values[0] == INT64_MAX && sums.items[0].values[1] == 2);
}

int main(void) {
#define CASE(test) cmocka_unit_test_teardown(test, store_is_empty)
    const struct CMUnitTest tests[] = {
        CASE(origins_that_differ_in_anything_stay_apart),
        CASE(a_stack_is_kept_once_and_until_its_last_table_ends),
        CASE(a_copy_stays_as_it_was),
        CASE(memory_is_bounded_and_totals_are_kept),
        CASE(a_failed_allocation_loses_no_weight),
        CASE(sums_saturate),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
