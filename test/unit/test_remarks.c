#include "unit.h"

#include <stdio.h>

#include "base/buffer.h"
#include "lib/profile/remarks.h"

static void take(struct remarks *remarks, pid_t pid, int64_t samples, const char *first,
                 const char *second) {
    _cleanup_(profile_freep) struct profile *profile = profile_new();
    profile_add_type(profile, "samples", "count");
    uint32_t frame = profile_named_location(profile, "main");
    if (samples > 0)
        profile_add_sample(profile, &frame, 1, NULL, 0, &samples);
    profile_comment(profile, "%s", first);
    profile_comment(profile, "%s", second);
    remarks_take(remarks, profile, pid);
    assert_int_equal(profile->comment_count, 0);
}

static const char *written(const struct remarks *remarks, struct buffer *out) {
    _cleanup_(profile_freep) struct profile *merged = profile_new();
    remarks_write(remarks, merged);
    for (size_t i = 0; i < merged->comment_count; i++)
        buffer_printf(out, "%s\n", profile_text(merged, merged->comments[i]));
    return buffer_text(out);
}

TEST(only_what_holds_for_all_is_said_of_all) {
    _cleanup_(remarks_done) struct remarks remarks = {0};
    _cleanup_(buffer_done) struct buffer text = {0};
    take(&remarks, 10, 0, "Common", "Warning: empty");
    take(&remarks, 11, 5, "Common", "Warning: paused");
    take(&remarks, 12, 5, "Common", "Warning: paused");
    take(&remarks, 13, 5, "Common", "Peak size: 1 MB");
    remarks_warn(&remarks, "process 14 timed out");
    assert_string_equal(written(&remarks, &text),
                        "Heaviest processes: pid=11 (33%), pid=12 (33%), pid=13 (33%)\n"
                        "Common\n"
                        "Warning: process 11 and 1 more: paused\n"
                        "Process 13: Peak size: 1 MB\n"
                        "Warning: process 14 timed out\n");
}

TEST(the_rate_is_that_of_the_heaviest) {
    _cleanup_(remarks_done) struct remarks remarks = {0};
    _cleanup_(buffer_done) struct buffer text = {0};
    take(&remarks, 10, 1, "Sampling time (s): 0", "Rate reached (Hz): 1");
    take(&remarks, 11, 9, "Sampling time (s): 9", "Rate reached (Hz): 250");
    take(&remarks, 12, 2, "Sampling time (s): 1", "Rate reached (Hz): 2");
    assert_string_equal(written(&remarks, &text),
                        "Heaviest processes: pid=11 (75%), pid=12 (17%), pid=10 (8%)\n"
                        "Rate reached (Hz): 250\n");
}

TEST(many_notes_leave_room_for_a_warning) {
    _cleanup_(remarks_done) struct remarks remarks = {0};
    _cleanup_(buffer_done) struct buffer text = {0};
    for (pid_t pid = 1; pid < 1000; pid++) {
        char note[32];
        snprintf(note, sizeof note, "Peak size: %d", pid);
        take(&remarks, pid, 1, "Common", note);
    }
    remarks_warn(&remarks, "process 1000 timed out");
    assert_non_null(strstr(written(&remarks, &text), "timed out\nNote: more was said"));
    assert_in_range(text.size, 0, 2 * KIB);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_what_holds_for_all_is_said_of_all),
        cmocka_unit_test(the_rate_is_that_of_the_heaviest),
        cmocka_unit_test(many_notes_leave_room_for_a_warning),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
