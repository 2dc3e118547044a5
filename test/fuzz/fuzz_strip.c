/* Each line of the input is a rule: a byte for its kind, then the pattern. */
#include "fuzz.h"
#include "lib/profile/strip.h"

#define WEIGHT 7

static struct profile *make_profile(void) {
    static const char *const names[] = {"malloc", "std::vector<int>::push_back(int&&)",
                                        "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa!", "caf\xc3\xa9 \xff\xc3",
                                        "main"};
    struct profile *profile = profile_new();
    struct line lines[ELEMENTSOF(names)];
    for (size_t i = 0; i < ELEMENTSOF(names); i++)
        lines[i] = (struct line){
            profile_function(profile, &(struct function){profile_string(profile, names[i])})};
    uint32_t libc =
        profile_mapping(profile, &(struct mapping){.path = profile_string(profile, "libc.so.6")});
    uint32_t frames[] = {profile_location(profile, libc, 1, lines, 1),
                         profile_location(profile, libc, 2, NULL, 0),
                         profile_location(profile, PROFILE_NONE, 3, lines + 1, 4)};
    profile_add_type(profile, "samples", "count");
    profile_add_sample(profile, frames, ELEMENTSOF(frames), NULL, 0, &(int64_t){WEIGHT});
    return profile;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    _cleanup_(freep) char *text = strndup((const char *)data, size);
    _cleanup_(strip_rules_freep) struct strip_rules *rules = NULL;
    for (char *rest = text, *line; (line = strsep(&rest, "\n")) && line[0];) {
        struct error error = {0};
        if (strip_rules_add(&rules, (uint8_t)line[0] % (STRIP_LEAF + 1), line + 1, &error) < 0)
            REQUIRE(error.message[0]);
    }
    _cleanup_(profile_freep) struct profile *profile = make_profile();
    struct error error = {0};
    if (profile_strip(&profile, rules, &error) < 0)
        REQUIRE(error.message[0]);
    REQUIRE(profile->sample_count == 1 && profile->samples[0].frame_count > 0 &&
            *sample_values(profile, 0) == WEIGHT);
    return 0;
}
