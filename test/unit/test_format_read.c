#include "lib/format/gzip.h"
#include "lib/format/heap_dump.h"
#include "profiles.h"

#define LITERAL(bytes) bytes, sizeof(bytes) - 1

/* Pieces of pprof: the strings "", "n" and "f"; the type n/n; function 7, named f; location 9 in
 * it. */
#define STRINGS "\x32\x00\x32\x01n\x32\x01\x66"
#define TYPE "\x0a\x04\x08\x01\x10\x01"
#define FUNCTION "\x2a\x04\x08\x07\x10\x02"
#define LOCATION "\x22\x06\x08\x09\x22\x02\x08\x07"

static void assert_refused(const void *data, size_t size, int code, const char *cause) {
    struct error error = {0};
    OWNED profile = NULL;
    assert_int_equal(format_read(data, size, &error, &profile), code);
    assert_contains(error.message, cause);
}

static void assert_read_as(const void *data, size_t size, const char *folded) {
    OWNED profile = read_profile(data, size);
    assert_written(profile, "folded", folded);
}

TEST(pprof_in_any_order_packed_or_not) {
    assert_read_as(LITERAL("\x12\x06\x08\x09\x08\x09\x10\x05" LOCATION FUNCTION TYPE STRINGS),
                   "f;f 5\n");
    assert_read_as(LITERAL(STRINGS TYPE FUNCTION LOCATION
                           "\x12\x09\x0a\x00\x0a\x02\x09\x09\x12\x01\x05"
                           "\xa0\x06\x01"), /* and an unknown field */
                   "f;f 5\n");
}

TEST(pprof_faults_name_cause_and_place) {
    assert_refused(LITERAL(STRINGS TYPE FUNCTION LOCATION "\x12\x04\x08\x03\x10\x05"), -EINVAL,
                   "at byte 30: it refers to location 3");
    assert_refused(LITERAL(STRINGS TYPE LOCATION), -EINVAL, "function 7");
    assert_refused(LITERAL(STRINGS TYPE "\x22\x04\x08\x01\x10\x04"), -EINVAL, "mapping 4");
    assert_refused(LITERAL(STRINGS TYPE FUNCTION FUNCTION), -EINVAL, "two functions have the id 7");
    assert_refused(LITERAL(STRINGS "\x0a\x02\x08\x63"), -EINVAL, "string 99");
    assert_refused(LITERAL(STRINGS TYPE "\x12\x04\x10\x05\x10\x05"), -EINVAL, "2 values for 1");
    assert_refused(LITERAL(STRINGS TYPE "\x12\x7f"), -EINVAL, "cut short");
    assert_refused(LITERAL(STRINGS TYPE "\x10\x01"), -EINVAL, "a number where a message belongs");
    assert_refused(LITERAL(STRINGS), -EINVAL, "no sample types");
}

static void put_varint(struct buffer *out, size_t value) {
    for (; value >= 0x80; value >>= 7)
        buffer_putc(out, (char)(value | 0x80));
    buffer_putc(out, (char)value);
}

/* A field that holds the head, and then the body many times. */
static void put_repeated(struct buffer *out, char tag, const char *head, const char *body,
                         size_t count) {
    buffer_putc(out, tag);
    put_varint(out, strlen(head) + strlen(body) * count);
    buffer_puts(out, head);
    for (size_t i = 0; i < count; i++)
        buffer_puts(out, body);
}

TEST(a_long_name_used_often_stops_at_the_output_limit) {
    static const char *const formats[] = {"folded", "mzfg"};
    BYTES file = {0};
    buffer_append(&file, LITERAL("\x32\x00\x32\x01n" TYPE FUNCTION));
    put_repeated(&file, '\x32', "", "x", MIB);
    put_repeated(&file, '\x22', "\x08\x09", "\x22\x02\x08\x07", 4000);
    put_repeated(&file, '\x12', "\x10\x01", "\x08\x09", 16);
    OWNED profile = read_profile(file.data, file.size);
    for (size_t i = 0; i < ELEMENTSOF(formats); i++) {
        const struct format *format;
        struct error error = {0};
        BYTES out = {0};
        assert_int_equal(format_by_name(formats[i], NULL, &format), 0);
        assert_int_equal(format->write(profile, &error, &out), -EFBIG);
        assert_true(out.size < FORMAT_OUTPUT_LIMIT + 2 * MIB);
    }
}

TEST(many_inline_frames_used_often_are_refused) {
    BYTES file = {0};
    buffer_append(&file, LITERAL(STRINGS TYPE FUNCTION));
    put_repeated(&file, '\x22', "\x08\x09", "\x22\x02\x08\x07", 4000);
    size_t tables_size = file.size;
    put_repeated(&file, '\x12', "\x10\x01", "\x08\x09", 17);
    assert_refused(file.data, file.size, -EINVAL, "deeper than the limit");
    buffer_truncate(&file, tables_size);
    for (int i = 0; i < 2000; i++)
        put_repeated(&file, '\x12', "\x10\x01", "\x08\x09", 16);
    assert_refused(file.data, file.size, -EFBIG, "expand to more than the limit");
}

TEST(gzip_members_limits_and_damage) {
    BYTES packed = {0};
    assert_int_equal(gzip_deflate(LITERAL("a;b 1\n"), &packed), 0);
    assert_int_equal(gzip_deflate(LITERAL("a;b 2\n"), &packed), 0);
    assert_read_as(packed.data, packed.size, "a;b 3\n");
    assert_refused(packed.data, packed.size - 3, -EINVAL, "cut short");
    packed.data[packed.size - 6] ^= 1;
    assert_refused(packed.data, packed.size, -EINVAL, "damaged");

    _cleanup_(freep) char *zeros = calloc(FORMAT_INPUT_LIMIT + 1, 1);
    assert_refused(zeros, FORMAT_INPUT_LIMIT + 1, -EFBIG, "32 MiB");
    BYTES member = {0}, bomb = {0};
    assert_int_equal(gzip_deflate(zeros, MIB, &member), 0);
    for (size_t i = 0; i <= FORMAT_INFLATED_LIMIT / MIB; i++)
        buffer_append(&bomb, member.data, member.size);
    assert_refused(bomb.data, bomb.size, -EFBIG, "128 MiB");
}

TEST(folded_as_people_have_it) {
    assert_read_as(LITERAL("\xef\xbb\xbf# made by perf\r\n\r\nmain;f(int, 3) 4 \t10  \r\n"
                           "  main; gr\xc3\xb6\xc3\x9f\x65; 2.0\rmain;0x1f -1"),
                   "main;0x1f -1\nmain;f(int, 3) 4 10\nmain;gr\xc3\xb6\xc3\x9f\x65 2\n");
    assert_read_as(LITERAL("main;parse 3\n 4\n"), "[lost] 4\nmain;parse 3\n");
    assert_refused(LITERAL("a 1\n\nb;c"), -EINVAL, "line 3");
}

TEST(fractions_keep_their_shares) {
    assert_read_as(LITERAL("a 0.4\nb 0.3\nc 0.2\n"), "a 400\nb 300\nc 200\n");
    assert_read_as(LITERAL("a 2e-6\nb 1\n"), "a 2\nb 1000000\n");
    assert_read_as(LITERAL("a 1234.4\nb 5678.4\n"), "a 1234\nb 5679\n");
    OWNED profile = read_text("a 0.25\nb 1e3\n");
    BYTES text = describe(profile);
    assert_contains(text.data, "samples_x1000/count");
    assert_contains(text.data, "multiplied by 1000");
}

TEST(two_counts_are_before_and_after) {
    assert_read_as(LITERAL("main;parse 10 30\nmain;reply 20 5\nmain;same 1 1\n"),
                   "main;parse 20\nmain;reply -15\n");
    assert_read_as(LITERAL("main;worker 1 30\nmain;idle 5\n"), "main;idle 5\nmain;worker 1 30\n");
}

TEST(a_stray_line_is_skipped_with_a_warning) {
    static const char *const strays[] = {"b 1,5", "b nan", "b 99999999999999999999",
                                         "2030-01-02 15:04:05 could not attach"};
    for (size_t i = 0; i < ELEMENTSOF(strays); i++) {
        BYTES file = {0};
        buffer_printf(&file, "main;a 1\n%s\nmain;c 2\n", strays[i]);
        OWNED profile = read_text(file.data);
        assert_written(profile, "folded", "main;a 1\nmain;c 2\n");
        assert_contains(
            profile_text(profile, profile->comments[0]),
            "Warning: skipped 1 of 3 lines, which do not end in a number; the first is line 2");
    }
}

TEST(other_files_are_named_for_what_they_are) {
    static const char *const files[][2] = {
        {"192.0.2.1 - - [01/Jan/2030:00:00:00 +0000] \"GET / HTTP/1.1\" 200 512\n", "access log"},
        {"192.0.2.1 - - [01/Jan/2030:00:00:00 +0000] \"GET / HTTP/1.1\" 200 5 \"-\" \"A (b; c)\"\n",
         "access log"},
        {"# HELP up Whether it is.\n# TYPE up gauge\nup 1\n", "metrics"},
        {"requests_total{code=\"200\"} 1027\n", "metrics"},
        {"2030-01-02T15:04:05Z served in 12\n", "a log"},
        {"Jan  2 15:04:05 web1 cron: session 7\n", "a log"},
        {"{\"nodes\": [], \"startTime\": 1\n}", "JSON"},
        {"{\n  \"endTime\": 1\n}\n", "JSON"},
        {"goroutine 1 [running]:\nmain.main()\n", "debug=2"},
        {"app 71 12.5: 250000 cpu-clock:\n\t401120 main+0x10 (/app)\n", "perf script"},
        {"# callgrind format\nevents: Ir\n", "callgrind"},
        {"\x89PNG\r\n\x1a\n", "picture"},
        {"\x28\xb5\x2f\xfd\x04", "zstd"},
        {"\x07\x01\x02\x03", "binary data"},
    };
    for (size_t i = 0; i < ELEMENTSOF(files); i++)
        assert_refused(files[i][0], strlen(files[i][0]), -EINVAL, files[i][1]);
}

TEST(the_texts_of_tcmalloc) {
    assert_read_as(
        LITERAL("heap profile: 2: 9 [2: 9] @ heapz_v2/524288\n2: 1048576 [0: 0] @ 0x11\n"),
        "0x10 1658823\n");
    assert_read_as(LITERAL("heap profile: 2: 9 [2: 9] @ growthz\n1: 4096 [1: 4096] @ 0x11\n"),
                   "0x10 4096\n");
    OWNED profile =
        read_text("--- contentionz 1 ---\ncycles/second = 2000000000\n"
                  "sampling period = 100\nms since reset = 1500\ndiscarded samples = 0\n"
                  "  4000   3 @ 0x2011 0x2021\n--- Memory map: ---\n"
                  "2000-3000 r-xp 00001000 08:01 5    /app\n");
    assert_written(profile, "folded", "app+0x1020;app+0x1010 200000\n");
    assert_int_equal(total_of(profile, 0), 300);
    assert_int_equal(profile->duration_ns, 1500000000);
    assert_refused(LITERAL("--- contention:\n4000 3 @ 0x11\n"), -EINVAL, "cycles/second");
}

TEST(counted_stacks_with_names_or_without) {
    assert_read_as(LITERAL("goroutine profile: total 3\n2 @ 0x11 0x21 0x31\n"
                           "# labels: {\"a\":\"b\"}\n"
                           "#\t0x10\tmain.wait+0x10\t\t/src/a b.go:7\n#\t0x20\toperator+\n\n"
                           "1 @ 0x41\n"),
                   "0x40 1\noperator+;main.wait 2\n");
    assert_refused(LITERAL("threads profile: total 1\nmain 1\n"), -EINVAL, "line 2");
}

TEST(names_in_front_of_a_profile) {
    assert_read_as(
        LITERAL("--- symbol\nbinary=app\n0x0000000000000011 Ring::operator--(int)--step\n"
                "0x0000000000000020 main\n---\n--- heap\n"
                "heap_v2/1\n@ 0x11 0x21\n t*: 1: 64 [0: 0]\n"),
        "main;Ring::operator--(int);step 64\n");
    assert_refused(LITERAL("--- symbol\n0x11 main\n"), -EINVAL, "no profile");
}

TEST(what_is_no_profile) {
    assert_refused(NULL, 0, -EINVAL, "empty");
    assert_refused(LITERAL(" \r\n"), -EINVAL, "empty");
    assert_refused(LITERAL("# only a comment\n"), -EINVAL, "no stacks");
    assert_refused(LITERAL("hello, world\n"), -EINVAL, "not pprof");
    assert_refused(LITERAL("\xff\xfe\x61\x00"), -EINVAL, "UTF-16");
    assert_refused(LITERAL("PERFILE2\x00"), -EINVAL, "perf");
}

TEST(mzfg_as_materialize_writes_it) {
    OWNED profile = read_text("mz_fg_version: 1\r\nAllocated: 1 MB\r\ndisplay_bytes: 1\r\n\r\n"
                              "0x10;0x20; 1024.4 tokio worker\r\n0x10;0x30; 2\r\n\r\n"
                              "0x10 main;\r\n0x20 outer;a\\;b\\\\;");
    assert_written(profile, "folded", "main;0x30 2\nmain;outer;a:b\\ 1024\n");
    BYTES text = describe(profile);
    assert_contains(text.data, "inuse_space/bytes\n# Allocated: 1 MB\n1024 thread=tokio worker");
    assert_refused(LITERAL("mz_fg_version: 2\n"), -EINVAL, "only 1 is known");
    assert_refused(LITERAL("mz_fg_version: 1\n\n0x1;0x2"), -EINVAL, "line 3");
    assert_refused(LITERAL("mz_fg_version: 1\n\n0x1"), -EINVAL, "line 3");
    assert_refused(LITERAL("mz_fg_version: 1\n\n0x1; -2\n"), -EINVAL, "unsigned");
    assert_refused(LITERAL("mz_fg_version: 1\n\n0x1; 2\n\n0x1 mai"), -EINVAL, "line 5");
}

TEST(heap_dumps_are_scaled_once_and_placed) {
    OWNED profile = read_text("heap_v2/524288\n  t*: 9: 9 [0: 0]\n  t0: 9: 9 [0: 0] main\n"
                              "@ 0x2011 0x9001\n  t*: 2: 1048576 [0: 7]\n  t0: 2: 1048576 [0: 0]\n"
                              "\nMAPPED_LIBRARIES:\n"
                              "1000-2000 r--p 00000000 08:01 5    /my app\n"
                              "2000-3000 r-xp 00001000 08:01 5    /my app\n");
    /* 1048576 / (1 - 1/e) */
    assert_written(profile, "folded", "0x9000;my app+0x1010 1658823\n");
    assert_int_equal(total_of(profile, HEAP_INUSE_OBJECTS), 3);
    assert_int_equal(total_of(profile, HEAP_ALLOC_SPACE), 0);
    assert_int_equal(profile->mapping_count, 1);
    assert_int_equal(profile->period, 524288);

    assert_read_as(
        LITERAL("heap profile: 2: 9 [2: 9] @ heap_v2/524288\n2: 1048576 [0: 0] @ 0x11\n"),
        "0x10 1658823\n");
    assert_read_as(LITERAL("heap profile: 2: 9 [2: 9] @ heap/1048576\n2: 1048576 [0: 0] @ 0x11\n"),
                   "0x10 1658823\n");
    assert_read_as(LITERAL("heap profile:   2:  9 [ 2:  9] @ heapprofile\n  2: 9 [2: 9] @ 0x11\n"),
                   "0x10 9\n");
    assert_read_as(LITERAL("heap_v2/1\n  t*: 0: 0 [0: 0]\n"), "");
}

TEST(heap_faults) {
    assert_refused(LITERAL("heap_v2/8\n@ 0x1\n@ 0x2\n t*: 1: 1 [0: 0]\n"), -EINVAL, "line 2");
    assert_refused(LITERAL("heap_v2/8\n@ 0x1\n"), -EINVAL, "no \"t*:\" line");
    assert_refused(LITERAL("heap_v2/8\n@ 0x1\n t*: 1: 1 [0"), -EINVAL, "line 3");
    assert_refused(LITERAL("heap_v2/8\n@ 0x1 main\n"), -EINVAL, "\"main\" is not an address");
    assert_refused(LITERAL("heap_v2/0\n"), -EINVAL, "line 1");
    uint64_t sample_bytes;
    assert_int_equal(heap_dump_scan("", 0, NULL, NULL, NULL, &sample_bytes), -EINVAL);
}

TEST(gperftools_words_of_any_machine) {
    static const uint32_t words[] = {0, 3, 0, 10000, 0, 5, 2, 0x10, 0x21, 0, 1, 0};
    for (size_t size = 4; size <= 8; size += 4)
        for (int big_endian = 0; big_endian < 2; big_endian++) {
            BYTES file = {0};
            for (size_t i = 0; i < ELEMENTSOF(words) * size; i++) {
                size_t byte = big_endian ? size - 1 - i % size : i % size;
                buffer_putc(&file, (char)((uint64_t)words[i / size] >> 8 * byte));
            }
            assert_read_as(file.data, file.size, "0x20;0x10 5\n");
            assert_refused(file.data, file.size - size, -EINVAL, "cut short");
        }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pprof_in_any_order_packed_or_not),
        cmocka_unit_test(pprof_faults_name_cause_and_place),
        cmocka_unit_test(a_long_name_used_often_stops_at_the_output_limit),
        cmocka_unit_test(many_inline_frames_used_often_are_refused),
        cmocka_unit_test(gzip_members_limits_and_damage),
        cmocka_unit_test(folded_as_people_have_it),
        cmocka_unit_test(fractions_keep_their_shares),
        cmocka_unit_test(two_counts_are_before_and_after),
        cmocka_unit_test(a_stray_line_is_skipped_with_a_warning),
        cmocka_unit_test(other_files_are_named_for_what_they_are),
        cmocka_unit_test(the_texts_of_tcmalloc),
        cmocka_unit_test(counted_stacks_with_names_or_without),
        cmocka_unit_test(names_in_front_of_a_profile),
        cmocka_unit_test(what_is_no_profile),
        cmocka_unit_test(mzfg_as_materialize_writes_it),
        cmocka_unit_test(heap_dumps_are_scaled_once_and_placed),
        cmocka_unit_test(heap_faults),
        cmocka_unit_test(gperftools_words_of_any_machine),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
