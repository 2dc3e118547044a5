#include "unit.h"

#include "core/request/params.h"
#include "failing_allocator.h"

#define PARAMS _cleanup_(params_done) struct params

static struct error error;

static int parse(struct params *params, const char *text) {
    return params_parse(params, text, strlen(text), &error);
}

TEST(escapes_are_decoded_and_the_first_of_a_name_counts) {
    PARAMS params = {0};
    assert_int_equal(parse(&params, "&a=1+%2b%26%3D41&&bare&%62=x=y&a=2&"), 0);
    assert_int_equal(parse(&params, "a=3"), 0);
    assert_int_equal(params.count, 5);
    assert_string_equal(params_get(&params, "a"), "1 +&=41");
    assert_string_equal(params_get(&params, "bare"), "");
    assert_string_equal(params_get(&params, "b"), "x=y");
    assert_null(params_get(&params, "c"));
}

TEST(bad_escapes_are_refused) {
    static const char *const bad[] = {"a=%", "a=%4", "a=%4g", "a=%00", "%=1", "a%4=1", "a=%+1"};
    for (size_t i = 0; i < ELEMENTSOF(bad); i++) {
        PARAMS params = {0};
        assert_int_equal(parse(&params, bad[i]), -EINVAL);
        assert_non_null(strstr(error.message, "escape"));
    }
    PARAMS params = {0};
    assert_int_equal(params_parse(&params, "a=\0b", 4, &error), -EINVAL);
}

TEST(their_number_is_bounded) {
    PARAMS params = {0};
    for (int i = 0; i < PARAMS_MAX; i++)
        assert_int_equal(parse(&params, "a"), 0);
    assert_int_equal(parse(&params, "a"), -EINVAL);
    assert_non_null(strstr(error.message, "too many"));
}

TEST(a_missing_or_bad_value_leaves_the_default) {
    PARAMS params = {0};
    uint64_t number = 5;
    bool on = true;
    assert_int_equal(parse(&params, "seconds=3601&guard=maybe&force=OFF"), 0);
    assert_int_equal(params_get_number(&params, "hz", 1, 9, &error, &number), 0);
    assert_int_equal(params_get_number(&params, "seconds", 1, 3600, &error, &number), -EINVAL);
    assert_string_equal(error.message, "seconds takes a whole number from 1 to 3600, not \"3601\"");
    assert_int_equal(params_get_switch(&params, "guard", &error, &on), -EINVAL);
    assert_true(number == 5 && on);
    assert_int_equal(params_get_number(&params, "seconds", 1, 3601, &error, &number), 0);
    assert_int_equal(params_get_switch(&params, "force", &error, &on), 0);
    assert_true(number == 3601 && !on);
}

TEST(a_failed_allocation_is_reported) {
    PARAMS params = {0};
    fail_allocation(1);
    assert_int_equal(parse(&params, "a&b"), -ENOMEM);
    assert_true(allocation_failed());
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(escapes_are_decoded_and_the_first_of_a_name_counts),
        cmocka_unit_test(bad_escapes_are_refused),
        cmocka_unit_test(their_number_is_bounded),
        cmocka_unit_test(a_missing_or_bad_value_leaves_the_default),
        cmocka_unit_test(a_failed_allocation_is_reported),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
