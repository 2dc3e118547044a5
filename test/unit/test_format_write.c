#include <math.h>

#include "lib/format/heap_dump.h"
#include "profiles.h"

static struct profile *small_profile(void) {
    struct profile *profile = cpu_profile();
    uint32_t app = add_mapping(profile, "/bin/app", "aa", 0x10000);
    uint32_t main_frame = add_location(profile, app, 0x10, "main");
    uint32_t walk = add_location(profile, app, 0x20, "in;ner\\,walk");
    CPU_SAMPLE(profile, 150, "one", walk, walk, main_frame);
    CPU_SAMPLE(profile, 50, NULL, add_location(profile, app, 0x30, ""),
               profile_named_location(profile, FRAME_CUT));
    profile->duration_ns = 2500000000;
    profile_comment(profile, "two\nlines");
    return profile;
}

static struct profile *heap_with(int64_t objects, int64_t bytes) {
    struct profile *profile = profile_new();
    heap_profile_init(profile, 524288);
    uint32_t frame = add_location(profile, PROFILE_NONE, 0x10, "");
    profile_add_sample(profile, &frame, 1, NULL, 0, (int64_t[]){0, 0, objects, bytes});
    return profile;
}

static void assert_unfit(const struct profile *profile, const char *name, const char *cause) {
    const struct format *format;
    struct error error = {0};
    BYTES out = {0};
    assert_int_equal(format_by_name(name, NULL, &format), 0);
    assert_int_equal(format->write(profile, &error, &out), -EINVAL);
    assert_contains(error.message, cause);
}

TEST(formats_by_name_and_ending) {
    const struct format *format;
    struct error error = {0};
    assert_int_equal(format_by_name("pdf", &error, &format), -EINVAL);
    assert_contains(error.message, "pprof, svg, html, folded, mzfg, top, legacy, jemalloc");
    assert_string_equal(format_by_path("a.b/CPU.SVG")->name, "svg");
    assert_string_equal(format_by_path("cpu.collapsed")->name, "folded");
    assert_string_equal(format_by_path("cpu.Speedscope.json")->name, "speedscope");
    assert_string_equal(format_by_path("cpu.json")->name, "pprof");
    assert_string_equal(format_by_path("a.svg/cpu")->name, "pprof");
}

TEST(mzfg_text) {
    OWNED profile = small_profile();
    assert_written(profile, "mzfg",
                   "mz_fg_version: 1\nSampling time (s): 2.5\nSampling frequency (Hz): 100\n"
                   "Sample type: cpu/nanoseconds\nComment: two\xef\xbf\xbdlines\n\n"
                   "0x10010;0x10020;0x10020; 150 one\n0x1000000000000003;0x10030; 50\n\n"
                   "0x10020 walk;in\\;ner\\\\;\n0x10010 main;\n0x1000000000000003 [cut];\n");
    OWNED empty = cpu_profile();
    assert_written(
        empty, "mzfg",
        "mz_fg_version: 1\nSampling frequency (Hz): 100\nSample type: cpu/nanoseconds\n");
}

TEST(top_counts_recursion_once) {
    OWNED profile = small_profile();
    BYTES table = {0};
    assert_int_equal(top_write_rows(profile, 3, NULL, &table), 0);
    assert_string_equal(table.data,
                        "Type: cpu\nTotal: 2.00s\nDuration: 2.50s\ntwo\xef\xbf\xbdlines\n\n"
                        "       self   self%       total  total%  function\n"
                        "      1.50s   75.0%       1.50s   75.0%  in;ner\\\n"
                        "      0.50s   25.0%       0.50s   25.0%  app+0x1030\n"
                        "          0    0.0%       1.50s   75.0%  walk\n"
                        "(and 2 more)\n");
}

TEST(legacy_words) {
    static const uint64_t expected[] = {0, 3, 0, 10000, 0, 150, 3, 0x10020, 0x10021, 0x10011};
    OWNED profile = small_profile();
    BYTES file = write_as(profile, "legacy");
    assert_memory_equal(file.data, expected, sizeof expected);
    OWNED copy = read_profile(file.data, file.size);
    assert_written(copy, "folded", "[cut];app+0x1030 50\napp+0x1010;app+0x1020;app+0x1020 150\n");
}

TEST(samples_shorter_than_the_period_keep_their_total) {
    static const char *const formats[] = {"legacy", "folded", "mzfg"};
    OWNED profile = cpu_profile();
    for (uint64_t i = 0; i < 100; i++) {
        uint32_t frame = add_location(profile, PROFILE_NONE, 0x100 + i, "");
        profile_add_sample(profile, &frame, 1, NULL, 0, (int64_t[]){1, CPU_PERIOD * 2 / 5});
    }
    for (size_t i = 0; i < ELEMENTSOF(formats); i++) {
        OWNED copy = through(profile, formats[i]);
        assert_int_equal(total_of(copy, 0), 40);
    }
}

TEST(a_sample_without_frames_is_lost_not_dropped) {
    static const char *const formats[] = {"pprof", "legacy", "folded", "mzfg"};
    OWNED profile = cpu_profile();
    add_cpu_sample(profile, 3, NULL, (uint32_t[]){PROFILE_NONE});
    for (size_t i = 0; i < ELEMENTSOF(formats); i++) {
        OWNED copy = through(profile, formats[i]);
        assert_int_equal(copy->samples[0].frame_count, 1);
        assert_written(copy, "folded", "[lost] 3\n");
    }
}

TEST(two_programs_at_one_address_stay_apart) {
    OWNED profile = cpu_profile();
    uint32_t gcc = add_mapping(profile, "/bin/gcc", "aa", 0x400000);
    uint32_t cc1 = add_mapping(profile, "/bin/cc1", "bb", 0x400000);
    CPU_SAMPLE(profile, 1, NULL, add_location(profile, gcc, 0x10, "driver"));
    CPU_SAMPLE(profile, 2, NULL, add_location(profile, cc1, 0x10, "compile"));
    OWNED legacy = through(profile, "legacy");
    assert_written(legacy, "folded", "cc1+0x1010 2\ngcc+0x1010 1\n");
    OWNED mzfg = through(profile, "mzfg");
    assert_written(mzfg, "folded", "compile 2\ndriver 1\n");
}

TEST(pprof_strings_are_utf8_but_for_paths) {
    OWNED profile = cpu_profile();
    uint32_t app = add_mapping(profile, "/caf\xe9/app", "", 0x1000);
    CPU_SAMPLE(profile, 1, "cut \xc3", add_location(profile, app, 1, "a\tb"));
    OWNED copy = through(profile, "pprof");
    BYTES text = describe(copy);
    assert_contains(text.data, "/caf\xe9/app");
    assert_contains(text.data, "thread=cut \xef\xbf\xbd/");
    assert_contains(text.data, "(a\tb|");
}

TEST(a_dump_of_jemalloc_comes_back_as_it_was) {
    static const char dump[] = "heap_v2/524288\n  t*: 4: 4194352 [9: 9000]\n"
                               "@ 0x21 0x11\n  t*: 3: 48 [9: 9000]\n"
                               "@ 0x31\n  t*: 1: 4194304 [0: 0]\n\nMAPPED_LIBRARIES:\n";
    OWNED profile = read_text(dump);
    assert_written(profile, "jemalloc", dump);
}

TEST(heap_estimates_survive_the_scaling) {
    unsigned seed = 1;
    for (int i = 0; i < 2000; i++) {
        /* What a few sampled objects of mixed sizes stand for. */
        double objects = 0, bytes = 0;
        for (int count = 1 + rand_r(&seed) % 5; count > 0; count--) {
            double size = 8 << rand_r(&seed) % 22;
            objects += heap_scale(1, size, 524288);
            bytes += heap_scale(1, size, 524288) * size;
        }
        OWNED profile = heap_with(llround(objects), llround(bytes));
        OWNED copy = through(profile, "jemalloc");
        assert_int_equal(copy->period, 524288);
        assert_int_equal(total_of(copy, HEAP_INUSE_SPACE), llround(bytes));
        assert_true(fabs((double)total_of(copy, HEAP_INUSE_OBJECTS) - objects) <= 2 + objects / 30);
    }
}

TEST(a_stack_lighter_than_the_period_is_written_unscaled) {
    OWNED profile = heap_with(3, 300);
    BYTES text = {0};
    assert_int_equal(heap_text_write(profile, NULL, &text), 0);
    assert_string_equal(text.data, "heap profile: 3: 300 [0: 0] @ heap_v2/1\n3: 300 [0: 0] @ 0x11\n"
                                   "\nMAPPED_LIBRARIES:\n");
}

TEST(what_does_not_fit_is_refused) {
    OWNED cpu = small_profile();
    OWNED heap = heap_with(-1, -600000);
    assert_unfit(cpu, "jemalloc", "only heap profiles");
    assert_unfit(heap, "legacy", "only time");
    assert_unfit(heap, "jemalloc", "negative");
    CPU_SAMPLE(cpu, 1, NULL, profile_named_location(cpu, "script"));
    assert_unfit(cpu, "legacy", "\"script\" has none");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(formats_by_name_and_ending),
        cmocka_unit_test(mzfg_text),
        cmocka_unit_test(top_counts_recursion_once),
        cmocka_unit_test(legacy_words),
        cmocka_unit_test(samples_shorter_than_the_period_keep_their_total),
        cmocka_unit_test(a_sample_without_frames_is_lost_not_dropped),
        cmocka_unit_test(two_programs_at_one_address_stay_apart),
        cmocka_unit_test(pprof_strings_are_utf8_but_for_paths),
        cmocka_unit_test(a_dump_of_jemalloc_comes_back_as_it_was),
        cmocka_unit_test(heap_estimates_survive_the_scaling),
        cmocka_unit_test(a_stack_lighter_than_the_period_is_written_unscaled),
        cmocka_unit_test(what_does_not_fit_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
