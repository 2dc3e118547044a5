#include "unit.h"

#include <math.h>
#include <stdlib.h>

#include "preload/heap/maths.h"

TEST(they_agree_with_libm) {
    srand48(1);
    for (int i = 0; i < 100000; i++) {
        double x = ldexp(drand48() + 1e-9, (int)(drand48() * 70) - 60);
        assert_true(fabs(maths_log(x) - log(x)) <= 1e-14 * fabs(log(x)));
        assert_true(fabs(maths_exp(-x) - exp(-x)) <= 1e-12 * exp(-x) + 1e-300);
        assert_true(maths_round(x) == round(x) && maths_round(-x) == round(-x));
    }
}

/* What jemalloc computes from its sampling interval. */
TEST(they_are_exact_near_one) {
    for (int shift = 1; shift <= 40; shift++) {
        double small = ldexp(1, -shift);
        assert_true(fabs(maths_log(1 - small) / log(1 - small) - 1) < 1e-14);
        assert_true(fabs(maths_exp(-small) - exp(-small)) < 3e-16);
    }
    assert_true(maths_log(1) == 0 && maths_exp(0) == 1 && maths_exp(-1e300) == 0);
    assert_true(maths_round(2.5) == 3 && maths_round(0x1p60) == 0x1p60);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(they_agree_with_libm),
        cmocka_unit_test(they_are_exact_near_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
