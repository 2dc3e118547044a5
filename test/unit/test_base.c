#include "unit.h"

#include <errno.h>
#include <stdio.h>

#include "base/file.h"
#include "base/hash.h"
#include "base/json_writer.h"
#include "base/maps_line.h"
#include "base/number.h"
#include "base/text.h"

TEST(numbers_are_whole_and_in_range) {
    uint64_t value = 0;
    assert_int_equal(parse_u64("3600", 1, 3600, &value), 0);
    assert_int_equal(value, 3600);
    assert_int_equal(parse_u64("3601", 1, 3600, &value), -ERANGE);
    assert_int_equal(parse_u64("18446744073709551616", 0, UINT64_MAX, &value), -ERANGE);
    const char *bad[] = {"", "-1", "+1", "1.5", "1x", " 1"};
    for (size_t i = 0; i < ELEMENTSOF(bad); i++)
        assert_int_equal(parse_u64(bad[i], 0, 9, &value), -EINVAL);
}

TEST(switches_ignore_case) {
    bool value = false;
    assert_int_equal(parse_switch("YeS", &value), 0);
    assert_true(value);
    assert_int_equal(parse_switch("OFF", &value), 0);
    assert_false(value);
    assert_int_equal(parse_switch("o", &value), -EINVAL);
}

TEST(names_stay_text) {
    _cleanup_(buffer_done) struct buffer out = {0};
    text_append_markup(&out, "<a b='\xc3\xa9'>\xff");
    assert_string_equal(out.data, "&lt;a b=&#39;\xc3\xa9&#39;&gt;\xef\xbf\xbd");
    buffer_truncate(&out, 0);
    text_append_json(&out, "</script>\"\\\n\xed\xa0");
    assert_string_equal(out.data,
                        "\"\\u003c/script\\u003e\\\"\\\\\\u000a\xef\xbf\xbd\xef\xbf\xbd\"");
}

TEST(json_gets_its_commas) {
    _cleanup_(buffer_done) struct buffer out = {0};
    struct json_writer json = {.out = &out, .outer_comma = ", "};
    json_begin_object(&json, NULL);
    json_begin_array(&json, "empty");
    json_end_array(&json);
    json_begin_array(&json, "a\"b");
    json_write_text(&json, NULL, NULL);
    json_write_bool(&json, NULL, true);
    json_write_number(&json, NULL, UINT64_MAX);
    json_write_number_or_null(&json, NULL, false, 7);
    json_write_quoted_number(&json, NULL, -7);
    json_end_array(&json);
    json_write_seconds(&json, "s", 1500000000);
    json_end_object(&json);
    assert_string_equal(out.data, "{\"empty\":[], "
                                  "\"a\\\"b\":[null,true,18446744073709551615,null,\"-7\"], "
                                  "\"s\":1.500}");
}

static bool parse_maps(const char *text, struct maps_line *line) {
    return maps_line_parse(text, strlen(text), line);
}

TEST(a_maps_line_gives_its_fields) {
    struct maps_line line;
    assert_true(parse_maps("7f00-7fa0 r-xp 0001c000 fe:01 4711     /opt/a b.so (deleted)", &line));
    assert_true(line.start == 0x7f00 && line.end == 0x7fa0 && line.offset == 0x1c000);
    assert_true(line.readable && !line.writable && line.executable && !line.shared);
    assert_int_equal(line.inode, 4711);
    assert_string_equal(line.path, "/opt/a b.so (deleted)");

    assert_true(parse_maps("0x10-0x20 rw-s 0", &line));
    assert_true(line.writable && line.shared && line.inode == 0 && line.path_size == 0);
    const char *others[] = {"", "Anonymous:  4 kB", "FilePmdMapped: 0 kB", "10-20", "10-20 r-xp"};
    for (size_t i = 0; i < ELEMENTSOF(others); i++)
        assert_false(parse_maps(others[i], &line));
}

TEST(index_finds_every_position) {
    _cleanup_(hash_index_done) struct hash_index index = {0};
    for (uint32_t i = 0; i < 3000; i++)
        assert_int_equal(hash_index_add(&index, hash_mix(0, i / 3), i), 0);
    size_t cursor = 0;
    uint32_t sum = 0;
    for (uint32_t i; (i = hash_index_next(&index, hash_mix(0, 100), &cursor)) != HASH_NONE;)
        sum += i;
    assert_int_equal(sum, 300 + 301 + 302);
}

TEST(atomic_write_replaces_a_symlink) {
    char folder[] = "/tmp/profhttp-unit-XXXXXX", link[64], victim[64];
    assert_non_null(mkdtemp(folder));
    snprintf(link, sizeof link, "%s/link", folder);
    snprintf(victim, sizeof victim, "%s/victim", folder);
    assert_int_equal(symlink(victim, link), 0);
    assert_int_equal(file_write_atomic(link, 0600, "abc", 3), 0);
    assert_int_equal(access(victim, F_OK), -1);

    _cleanup_(buffer_done) struct buffer text = {0};
    assert_int_equal(file_read(link, 3, &text), 0);
    assert_string_equal(text.data, "abc");
    assert_int_equal(file_read(link, 2, &text), -EFBIG);
    unlink(link);
    assert_int_equal(rmdir(folder), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_are_whole_and_in_range),
        cmocka_unit_test(switches_ignore_case),
        cmocka_unit_test(names_stay_text),
        cmocka_unit_test(json_gets_its_commas),
        cmocka_unit_test(a_maps_line_gives_its_fields),
        cmocka_unit_test(index_finds_every_position),
        cmocka_unit_test(atomic_write_replaces_a_symlink),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
