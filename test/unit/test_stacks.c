/* A capture's table of stacks. */
#include "unit.h"

#include "core/collect/stacks.h"
#include "failing_allocator.h"

#define TABLE _cleanup_(stacks_done) struct stacks
#define DEPTH 512

static const int64_t one[2] = {1, 10};

/* Its innermost frames depend on `inner` alone. */
static void add_deep(struct stacks *stacks, uint64_t inner, uint64_t outer) {
    uint64_t frames[DEPTH] = {inner, [DEPTH - 1] = outer};
    stacks_add(stacks, &(struct stack){frames, DEPTH}, one);
}

static void assert_total(const struct stacks *stacks, int64_t count) {
    struct stack stack;
    int64_t values[2], sums[2] = {stacks->lost[0], stacks->lost[1]};
    for (size_t cursor = 0; stacks_next(stacks, &cursor, &stack, values);) {
        assert_true(stack.frame_count == DEPTH || (stack.end == STACK_CUT && stacks->shortened));
        sums[0] += values[0];
        sums[1] += values[1];
    }
    assert_int_equal(sums[0], count * one[0]);
    assert_int_equal(sums[1], count * one[1]);
}

TEST(stacks_that_differ_in_anything_stay_apart) {
    static const uint64_t frames[] = {1, 2, 0};
    const struct stack kinds[] = {
        {frames, 2},
        {frames, 3},
        {frames + 1, 2},
        {frames, 2, STACK_CUT},
        {NULL, 0, STACK_RUNNING},
        {frames, 2, .tid = 7, "one"},
        {frames, 2, .tid = 8, "one"},
        {frames, 2, .tid = 8, "fifteen letters"},
        {frames, 2, .labels = "k\0v", 4},
        {frames, 2, .labels = "k\0w", 4},
    };
    TABLE stacks = {0};
    for (size_t i = 0; i < 3 * ELEMENTSOF(kinds); i++)
        stacks_add(&stacks, &kinds[i % ELEMENTSOF(kinds)], one);

    struct stack stack;
    int64_t values[2];
    size_t cursor = 0;
    for (const struct stack *kind = kinds; kind < kinds + ELEMENTSOF(kinds); kind++) {
        assert_true(stacks_next(&stacks, &cursor, &stack, values));
        assert_true(values[0] == 3 && values[1] == 30);
        assert_true(stack.frame_count == kind->frame_count && stack.end == kind->end &&
                    stack.tid == kind->tid && stack.labels_size == kind->labels_size);
        assert_memory_equal(stack.frames, kind->frames, kind->frame_count * sizeof *frames);
        assert_memory_equal(stack.labels, kind->labels, kind->labels_size);
        assert_string_equal(stack.thread_name, kind->thread_name ?: "");
    }
    assert_false(stacks_next(&stacks, &cursor, &stack, values));
}

TEST(memory_is_bounded_and_totals_are_kept) {
    TABLE stacks = {0};
    int64_t added = 0;
    while (!stacks.shortened)
        add_deep(&stacks, 0, added++);
    assert_int_equal(stacks.lost[0], 0);
    assert_true(added > 5000);
    while (stacks.lost[0] < 100)
        add_deep(&stacks, added++, 0);
    assert_true(stacks.entries.size <= STACKS_SIZE_MAX);

    /* A stack that is known still counts as itself. */
    add_deep(&stacks, 0, 0);
    assert_int_equal(stacks.lost[0], 100);
    assert_total(&stacks, added + 1);
}

TEST(a_failed_allocation_loses_no_weight) {
    for (size_t position = 0;; position++) {
        TABLE stacks = {0};
        fail_allocation(position);
        for (int i = 0; i < 100; i++)
            add_deep(&stacks, i, 0);
        bool failed = allocation_failed();
        assert_total(&stacks, 100);
        if (!failed)
            break;
    }
}

TEST(sums_saturate) {
    TABLE stacks = {0};
    struct stack stack = {.end = STACK_LOST};
    int64_t values[2] = {INT64_MAX, 1};
    stacks_add(&stacks, &stack, values);
    stacks_add(&stacks, &stack, values);
    assert_true(stacks_next(&stacks, &(size_t){0}, &stack, values));
    assert_true(values[0] == INT64_MAX && values[1] == 2);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(stacks_that_differ_in_anything_stay_apart),
        cmocka_unit_test(memory_is_bounded_and_totals_are_kept),
        cmocka_unit_test(a_failed_allocation_loses_no_weight),
        cmocka_unit_test(sums_saturate),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
