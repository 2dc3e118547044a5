#include "preload/heap/maths.h"

#include <math.h>
#include <stdint.h>

#define FRACTION_BITS 52
#define EXPONENT_BIAS 1023

union bits {
    double value;
    uint64_t word;
};

/* x = k ln 2 + r with r small, so that the series for exp(r) ends soon. */
double maths_exp(double x) {
    if (!(x > -700))
        return 0;
    int64_t k = (int64_t)(x * M_LOG2E - 0.5);
    double r = x - (double)k * M_LN2, sum = 1;
#pragma GCC unroll 14
    for (int n = 14; n > 0; n--)
        sum = 1 + sum * (r * (1.0 / n));
    return sum * (union bits){.word = (uint64_t)(k + EXPONENT_BIAS) << FRACTION_BITS}.value;
}

/* x = m 2^k with m near 1, and ln m = 2 atanh((m - 1) / (m + 1)). */
double maths_log(double x) {
    union bits m = {x};
    int64_t k = (int64_t)(m.word >> FRACTION_BITS) - EXPONENT_BIAS;
    m.word -= (uint64_t)k << FRACTION_BITS;
    if (m.value > M_SQRT2) {
        m.value /= 2;
        k++;
    }
    double z = (m.value - 1) / (m.value + 1), sum = 0;
#pragma GCC unroll 11
    for (int n = 21; n > 0; n -= 2)
        sum = 1.0 / n + sum * (z * z);
    return 2 * z * sum + (double)k * M_LN2;
}

double maths_round(double x) {
    /* From 2^52 on, every double is whole. */
    if (!(x > -0x1p52 && x < 0x1p52))
        return x;
    double whole = (double)(int64_t)x;
    return whole + (x - whole >= 0.5) - (x - whole <= -0.5);
}
