/* Durations and times of day as text. */
#include "unit.h"

#include <errno.h>

#include "base/clock.h"
#include "base/time_text.h"

static int64_t duration_ms(const char *text) {
    int64_t ns;
    return parse_duration(text, &ns) ?: ns / NS_PER_MS;
}

static int64_t time_ms(const char *text) {
    int64_t ns;
    return parse_time(text, &ns) ?: ns / NS_PER_MS;
}

TEST(durations) {
    assert_int_equal(duration_ms("90"), 90000);
    assert_int_equal(duration_ms("0.25"), 250);
    assert_int_equal(duration_ms("500ms"), 500);
    assert_int_equal(duration_ms("1.5m"), 90000);
    assert_int_equal(duration_ms("2h1min5s"), 7265000);
    static const char *const bad[] = {"", "m", "-1", "1.", ".5", "1 s", "1m30", "1d", "1e3", "1,5"};
    for (size_t i = 0; i < ELEMENTSOF(bad); i++)
        assert_int_equal(duration_ms(bad[i]), -EINVAL);
    assert_int_equal(duration_ms("9999999999h"), -ERANGE);
}

TEST(times) {
    static const char *const same[] = {
        "1709251199.5", "2024-02-29T23:59:59.5Z", "2024-03-01t05:29:59.500+05:30",
        "2024-03-01 05:29:59.5 05:30", "2024-02-29T15:59:59.5-08:00"};
    for (size_t i = 0; i < ELEMENTSOF(same); i++)
        assert_int_equal(time_ms(same[i]), INT64_C(1709251199500));
    static const char *const bad[] = {"",
                                      "-5",
                                      "5s",
                                      "2023-02-29T00:00:00Z",
                                      "2024-01-01",
                                      "2024-01-01T00:00:00",
                                      "2024-01-01T24:00:00Z",
                                      "2024-13-01T00:00:00Z",
                                      "2024-01-01T00:00:00Zx",
                                      "2024-01-01T00:00:00+1"};
    for (size_t i = 0; i < ELEMENTSOF(bad); i++)
        assert_int_equal(time_ms(bad[i]), -EINVAL);
    assert_int_equal(time_ms("1709251199500"), -ERANGE);
}

TEST(a_time_is_written_as_libc_would_and_read_back) {
    unsigned seed = 1;
    for (int i = 0; i < 2000; i++) {
        time_t seconds = 4 * (time_t)rand_r(&seed) + i % 4;
        char expected[32];
        strftime(expected, sizeof expected, "%FT%TZ", gmtime(&seconds));
        struct time_text written = time_text(seconds * NS_PER_S);
        assert_string_equal(written.text, expected);
        assert_int_equal(time_ms(written.text), seconds * 1000);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(durations),
        cmocka_unit_test(times),
        cmocka_unit_test(a_time_is_written_as_libc_would_and_read_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
