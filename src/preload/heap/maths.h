/* The three functions of libm that sampling needs, for finite arguments. Loading libm would add a
 * fifth to the start of a small program. Safe anywhere; errno is kept. */
#pragma once

double maths_exp(double x); /* x <= 0 */
double maths_log(double x); /* x > 0, and not subnormal */
double maths_round(double x);
