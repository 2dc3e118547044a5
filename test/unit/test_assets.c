/* Templates, and the layout of flame graphs. The browser tests cover what the pages then do. */
#include "unit.h"

#include <stdio.h>

#include "base/text.h"
#include "lib/format/assets.h"
#include "lib/format/flame.h"
#include "lib/format/writer.h"

static void add_stack(struct profile *profile, const char *leaf, const char *root, int64_t value) {
    uint32_t frames[] = {profile_named_location(profile, leaf),
                         profile_named_location(profile, root)};
    profile_add_sample(profile, frames, ELEMENTSOF(frames), NULL, 0, &value);
}

static struct profile *counting_profile(void) {
    struct profile *profile = profile_new();
    profile_add_type(profile, "samples", "count");
    return profile;
}

TEST(a_field_is_text_and_is_not_filled_again) {
    _cleanup_(buffer_done) struct buffer out = {0};
    const struct template_field fields[] = {{"chosen_pid", "\"><b>{{pid}}"}, {"over_tree"}, {0}};
    assert_int_equal(template_fill("options.html", fields, &out), 0);
    assert_non_null(strstr(out.data, "value=\"&#34;&gt;&lt;b&gt;{{pid}}\""));
}

TEST(a_missing_field_or_asset_is_an_error) {
    _cleanup_(buffer_done) struct buffer out = {0};
    const struct template_field none[] = {{0}};
    assert_int_equal(template_fill("options.html", none, &out), -EINVAL);
    assert_int_equal(template_fill("../meson.build", none, &out), -EINVAL);
}

TEST(amounts_take_their_units) {
    _cleanup_(buffer_done) struct buffer out = {0};
    buffer_puts(&out, text_amount(1023, "bytes", 0).text);
    buffer_puts(&out, text_amount(-1536, "bytes", 0).text);
    buffer_puts(&out, text_amount(4e12, "nanoseconds", 0).text);
    buffer_puts(&out, text_amount(12345, "count", 0).text);
    assert_string_equal(out.data, "1023 B-1.50 KiB4000.00 s12345");
    assert_string_equal(text_bytes(1536, AMOUNT_NO_SPACE).text, "1.50KiB");
    assert_string_equal(text_bytes(210000000, AMOUNT_SI).text, "210.00 MB");
    assert_string_equal(text_bytes(32 * MIB, AMOUNT_WHOLE).text, "32 MiB");
    assert_string_equal(text_bytes(1536 * KIB, AMOUNT_WHOLE).text, "1536 KiB");
}

TEST(the_viewer_explains_every_marker) {
    const char *script = asset_find("viewer.js")->text;
#define CHECK(id, name, meaning) assert_non_null(strstr(script, "[\"" name "\", \"" meaning "\"]"));
    MARKERS(CHECK)
#undef CHECK
}

TEST(every_marker_is_grey_in_the_svg) {
    for (enum marker marker = 0; marker < MARKER_COUNT; marker++) {
        _cleanup_(profile_freep) struct profile *profile = counting_profile();
        _cleanup_(buffer_done) struct buffer out = {0};
        add_stack(profile, marker_name(marker), "main", 1);
        assert_int_equal(svg_write(profile, NULL, &out), 0);
        const char *box = strstr(out.data, marker_name(marker));
        assert_non_null(startswith(strstr(box, "fill="), "fill=\"#d6dae1\""));
    }
}

TEST(a_crowded_graph_loses_its_narrowest_boxes) {
    _cleanup_(profile_freep) struct profile *profile = counting_profile();
    add_stack(profile, "leaf", "wide", 100);
    for (int i = 0; i < 9000; i++) {
        char name[16];
        snprintf(name, sizeof name, "f%d", i);
        uint32_t place = profile_named_location(profile, name);
        profile_add_sample(profile, (uint32_t[]){place, place, place}, 3, NULL, 0, &(int64_t){1});
    }
    _cleanup_(flame_done) struct flame flame = {0};
    assert_int_equal(flame_init(&flame, profile), 0);
    assert_true(flame.is_incomplete);
    assert_int_equal(flame.box_count, 3);
    assert_int_equal(flame.depth, 2);
    assert_int_equal(flame.boxes[0].width, 9100);
    assert_int_equal(flame.boxes[2].start, 9000);
}

TEST(extreme_values_draw) {
    _cleanup_(profile_freep) struct profile *profile = counting_profile();
    _cleanup_(buffer_done) struct buffer out = {0};
    add_stack(profile, "a", "main", INT64_MAX);
    add_stack(profile, "b", "main", INT64_MAX);
    add_stack(profile, "c", "other", INT64_MIN);
    assert_int_equal(svg_write(profile, NULL, &out), 0);
    assert_non_null(strstr(out.data, "main (+18446744073709551616, 66.67%)"));
}

TEST(a_profile_without_types_draws) {
    _cleanup_(profile_freep) struct profile *profile = profile_new();
    _cleanup_(buffer_done) struct buffer out = {0};
    assert_int_equal(svg_write(profile, NULL, &out), 0);
    assert_non_null(strstr(out.data, "no samples"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_field_is_text_and_is_not_filled_again),
        cmocka_unit_test(a_missing_field_or_asset_is_an_error),
        cmocka_unit_test(amounts_take_their_units),
        cmocka_unit_test(the_viewer_explains_every_marker),
        cmocka_unit_test(every_marker_is_grey_in_the_svg),
        cmocka_unit_test(a_crowded_graph_loses_its_narrowest_boxes),
        cmocka_unit_test(extreme_values_draw),
        cmocka_unit_test(a_profile_without_types_draws),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
