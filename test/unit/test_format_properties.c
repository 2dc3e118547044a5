/* What must hold for every profile, every damaged file, and every failed allocation. */
#include <inttypes.h>

#include "failing_allocator.h"
#include "lib/format/gzip.h"
#include "lib/format/heap_dump.h"
#include "lib/profile/combine.h"
#include "lib/profile/strip.h"
#include "profiles.h"

#define SEEDS 100

static const struct {
    const char *format;
    bool heap;
} kinds[] = {{"pprof", false}, {"mzfg", false},   {"mzfg", true},
             {"folded", true}, {"legacy", false}, {"jemalloc", true}};

static void assert_same_text(struct buffer found, struct buffer expected) {
    assert_string_equal(buffer_text(&found), buffer_text(&expected));
    buffer_done(&found);
    buffer_done(&expected);
}

TEST(pprof_loses_nothing) {
    for (unsigned seed = 0; seed < SEEDS; seed++) {
        OWNED profile = random_profile(seed, seed % 2);
        OWNED copy = through(profile, "pprof");
        assert_same_text(describe(copy), describe(profile));
    }
}

TEST(every_format_keeps_the_total_and_is_stable) {
    for (unsigned seed = 0; seed < SEEDS; seed++)
        for (size_t i = 0; i < ELEMENTSOF(kinds); i++) {
            OWNED profile = random_profile(seed, kinds[i].heap);
            OWNED once = through(profile, kinds[i].format);
            OWNED twice = through(once, kinds[i].format);
            assert_int_equal(total_of(once, profile_default_type(once)),
                             total_of(profile, profile_default_type(profile)));
            assert_same_text(write_as(twice, "folded"), write_as(once, "folded"));
        }
}

TEST(address_formats_keep_every_place) {
    for (unsigned seed = 0; seed < SEEDS; seed++) {
        OWNED profile = random_profile(seed, seed % 2);
        for (size_t i = 0; i < profile->location_count; i++)
            if (profile->locations[i].address != 0)
                profile->locations[i].line_count = 0;
        OWNED copy = through(profile, seed % 2 ? "jemalloc" : "legacy");
        assert_same_text(write_as(copy, "folded"), write_as(profile, "folded"));
    }
}

/* Three stacks of one value, in a function of that name. */
static struct profile *uniform_profile(bool heap, int64_t period, int64_t value, const char *name) {
    struct profile *profile = heap ? profile_new() : cpu_profile();
    if (heap)
        heap_profile_init(profile, 0);
    profile->period = period;
    for (uint64_t i = 0; i < 3; i++) {
        uint32_t frame = add_location(profile, PROFILE_NONE, 0x100 + i, name);
        profile_add_sample(profile, &frame, 1, NULL, 0, (int64_t[]){value, value, value, value});
    }
    return profile;
}

static void assert_opens_again_or_is_refused(const struct profile *profile, const char *name) {
    const struct format *format;
    struct error error = {0};
    BYTES file = {0};
    OWNED copy = NULL;
    assert_int_equal(format_by_name(name, NULL, &format), 0);
    if (format->write(profile, &error, &file) < 0)
        assert_contains(error.message, "Use pprof");
    else if (file.size > 0 && format_read(file.data, file.size, &error, &copy) < 0)
        fail_msg("%s, period %" PRId64 ": %s", name, profile->period, error.message);
}

TEST(extreme_numbers_open_again_or_are_refused) {
    static const int64_t numbers[] = {INT64_MIN,
                                      -1,
                                      0,
                                      1,
                                      2,
                                      999,
                                      CPU_PERIOD,
                                      52631578,
                                      123456789012,
                                      INT64_MAX / 3,
                                      INT64_MAX / 2 + 2,
                                      INT64_MAX - 1,
                                      INT64_MAX};
    for (size_t i = 0; i < ELEMENTSOF(kinds); i++)
        for (size_t period = 0; period < ELEMENTSOF(numbers); period++)
            for (size_t value = 0; value < ELEMENTSOF(numbers); value++) {
                OWNED profile = uniform_profile(kinds[i].heap, numbers[period], numbers[value], "");
                assert_opens_again_or_is_refused(profile, kinds[i].format);
            }
}

TEST(odd_names_open_again) {
    static const char *const names[] = {" ",   "\t",   "a, ",         ";",         " ;",   "\\",
                                        "0x1", "7",    "\n",          "worker 1",  "a 1 ", "#",
                                        "# a", " # a", "<T as U>::f", "{closure}", "[a]"};
    for (size_t i = 0; i < ELEMENTSOF(kinds); i++)
        for (size_t name = 0; name < ELEMENTSOF(names); name++) {
            OWNED profile = uniform_profile(kinds[i].heap, 1000, CPU_PERIOD, names[name]);
            OWNED copy = through(profile, kinds[i].format);
            assert_int_equal(total_of(copy, profile_default_type(copy)), 3 * CPU_PERIOD);
        }
}

TEST(mzfg_keeps_the_time_whatever_the_period_and_the_comments) {
    static const int64_t periods[] = {0, 1, CPU_PERIOD, INT64_MAX};
    for (size_t i = 0; i < ELEMENTSOF(periods); i++) {
        OWNED profile = uniform_profile(false, periods[i], CPU_PERIOD, "");
        profile_comment(profile, "Sampling frequency (Hz): 99");
        OWNED copy = through(profile, "mzfg");
        assert_int_equal(total_of(copy, profile_default_type(copy)), 3 * CPU_PERIOD);
    }
}

/* A file either reads, and can then be written, or is refused with a sentence. */
static void read_or_explain(const char *data, size_t size) {
    _cleanup_(freep) char *exact = malloc(size + !size); /* so that a sanitizer sees an overrun */
    memcpy(exact, data, size);
    struct error error = {0};
    OWNED profile = NULL;
    int r = format_read(exact, size, &error, &profile);
    if (r == 0) {
        OWNED copy = through(profile, "pprof");
        assert_true(copy->sample_count <= profile->sample_count);
    } else {
        assert_int_equal(r, -EINVAL);
        assert_true(endswith(error.message, "."));
    }
}

TEST(cut_and_mutated_files) {
    unsigned seed = 7;
    for (size_t i = 0; i < ELEMENTSOF(kinds); i++) {
        OWNED profile = random_profile(seed, kinds[i].heap);
        BYTES written = write_as(profile, kinds[i].format), inflated = {0};
        struct buffer *file = is_gzip(written.data, written.size) ? &inflated : &written;
        if (file == &inflated)
            assert_int_equal(gzip_inflate(written.data, written.size, MIB, NULL, file), 0);
        for (size_t size = 0; size < file->size; size++) {
            read_or_explain(file->data, size);
            char original = file->data[size];
            file->data[size] = (char)rand_r(&seed);
            read_or_explain(file->data, file->size);
            file->data[size] = original;
        }
    }
}

/* Reads, merges, subtracts, strips and writes. */
static int pipeline(const struct buffer *file, const char *format_name, struct buffer *out) {
    OWNED profile = NULL;
    OWNED sum = profile_new();
    OWNED change = NULL;
    _cleanup_(strip_rules_freep) struct strip_rules *rules = NULL;
    const struct format *format;
    int r = sum ? format_read(file->data, file->size, NULL, &profile) : -ENOMEM;
    for (int pid = 1; r == 0 && pid <= 2; pid++)
        r = profile_merge(sum, profile, &(struct merge_label){"pid", NULL, pid}, 1, NULL);
    if (r == 0)
        r = profile_diff(profile, sum, NULL, &change);
    if (r == 0)
        r = strip_rules_add(&rules, STRIP_FUNCTION, "main", NULL);
    if (r == 0)
        r = profile_strip(&change, rules, NULL);
    if (r == 0)
        r = format_by_name(format_name, NULL, &format);
    return r == 0 ? format->write(change, NULL, out) : r;
}

static void fail_each_allocation(const char *from, const char *to, bool heap) {
    OWNED profile = random_profile(3, heap);
    BYTES file = write_as(profile, from), expected = {0};
    assert_int_equal(pipeline(&file, to, &expected), 0);
    for (size_t position = 0;; position++) {
        BYTES out = {0};
        fail_allocation(position);
        int r = pipeline(&file, to, &out);
        if (!allocation_failed()) {
            assert_int_equal(r, 0);
            assert_true(position > 50);
            assert_int_equal(out.size, expected.size);
            return;
        }
        assert_int_equal(r, -ENOMEM);
    }
}

TEST(each_failed_allocation_is_reported) {
    for (size_t i = 0; i < ELEMENTSOF(kinds); i++)
        fail_each_allocation(kinds[i].format, kinds[i].format, kinds[i].heap);
    fail_each_allocation("pprof", "top", true);
    fail_each_allocation("pprof", "speedscope", false);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pprof_loses_nothing),
        cmocka_unit_test(every_format_keeps_the_total_and_is_stable),
        cmocka_unit_test(address_formats_keep_every_place),
        cmocka_unit_test(extreme_numbers_open_again_or_are_refused),
        cmocka_unit_test(odd_names_open_again),
        cmocka_unit_test(mzfg_keeps_the_time_whatever_the_period_and_the_comments),
        cmocka_unit_test(cut_and_mutated_files),
        cmocka_unit_test(each_failed_allocation_is_reported),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
