#include "lib/profile/strip.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "base/clock.h"
#include "lib/profile/copy.h"

#define RULE_LIMIT 64
#define PATTERN_LIMIT 4096

/* The engine's limits hold for one attempt at one position of one name. The time bounds the sum. */
#define MATCH_LIMIT 1000000
#define DEPTH_LIMIT 10000
#define HEAP_LIMIT_KIB 8192
#define CPU_TIME_LIMIT_S 3
#define STEPS_PER_CLOCK_READING 256

#define KIND(kind) (1U << (kind))
#define JUDGED 0x80U
#define DROPPED (KIND(STRIP_MAPPING) | KIND(STRIP_FUNCTION))

struct strip_rules {
    struct rule {
        enum strip_kind kind;
        char *pattern;
        pcre2_code *code; /* NULL for STRIP_MAPPING */
    } rules[RULE_LIMIT];
    size_t count;
};

struct stripper {
    struct copier copier;
    /* For each mapping and each string that names a function: the KIND() of the rules that match.
     */
    uint8_t *mappings, *names;
    pcre2_match_context *context;
    pcre2_match_data *match;
    uint64_t steps;
    int64_t deadline;
};

static int compile(const char *pattern, struct error *error, pcre2_code **out) {
    int code;
    size_t offset;
    *out = pcre2_compile((PCRE2_SPTR)pattern, PCRE2_ZERO_TERMINATED,
                         PCRE2_UTF | PCRE2_MATCH_INVALID_UTF | PCRE2_NEVER_BACKSLASH_C |
                             PCRE2_AUTO_CALLOUT,
                         &code, &offset, NULL);
    if (*out)
        return 0;
    if (code == PCRE2_ERROR_HEAP_FAILED)
        return -ENOMEM;
    PCRE2_UCHAR cause[128];
    pcre2_get_error_message(code, cause, sizeof cause);
    return error_set(error, -EINVAL, "Bad regular expression \"%.200s\" at offset %zu: %s.",
                     pattern, offset, cause);
}

int strip_rules_add(struct strip_rules **rules, enum strip_kind kind, const char *pattern,
                    struct error *error) {
    if (pattern[0] == '\0')
        return error_set(error, -EINVAL, "An empty pattern would strip every frame. Give a name.");
    if (strlen(pattern) > PATTERN_LIMIT)
        return error_set(error, -EINVAL, "A strip pattern may have at most %d bytes.",
                         PATTERN_LIMIT);
    if (!*rules)
        *rules = calloc(1, sizeof **rules);
    if (!*rules)
        return -ENOMEM;
    if ((*rules)->count == RULE_LIMIT)
        return error_set(error, -EINVAL, "There are more than %d strip rules. Join some with |.",
                         RULE_LIMIT);

    _cleanup_(freep) char *copy = strdup(pattern);
    if (!copy)
        return -ENOMEM;
    pcre2_code *code = NULL;
    int r = kind == STRIP_MAPPING ? 0 : compile(pattern, error, &code);
    if (r == 0)
        (*rules)->rules[(*rules)->count++] = (struct rule){kind, TAKE_PTR(copy), code};
    return r;
}

void strip_rules_free(struct strip_rules *rules) {
    for (size_t i = 0; rules && i < rules->count; i++) {
        free(rules->rules[i].pattern);
        pcre2_code_free(rules->rules[i].code);
    }
    free(rules);
}

static void stripper_done(struct stripper *stripper) {
    copier_done(&stripper->copier);
    free(stripper->mappings);
    free(stripper->names);
    pcre2_match_context_free(stripper->context);
    pcre2_match_data_free(stripper->match);
}

/* The engine calls this at each step of a match, and gives up on a negative result. */
static int take_step(__attribute__((unused)) pcre2_callout_block *block, void *context) {
    struct stripper *stripper = context;
    bool late = ++stripper->steps % STEPS_PER_CLOCK_READING == 0 &&
                clock_ns(CLOCK_THREAD_CPUTIME_ID) > stripper->deadline;
    return late ? PCRE2_ERROR_MATCHLIMIT : 0;
}

static int stripper_init(struct stripper *stripper, struct profile *target,
                         const struct profile *source) {
    stripper->mappings = calloc(source->mapping_count + 1, 1);
    stripper->names = calloc(source->string_count, 1);
    stripper->context = pcre2_match_context_create(NULL);
    stripper->match = pcre2_match_data_create(1, NULL);
    if (!stripper->mappings || !stripper->names || !stripper->context || !stripper->match)
        return -ENOMEM;
    pcre2_set_match_limit(stripper->context, MATCH_LIMIT);
    pcre2_set_depth_limit(stripper->context, DEPTH_LIMIT);
    pcre2_set_heap_limit(stripper->context, HEAP_LIMIT_KIB);
    pcre2_set_callout(stripper->context, take_step, stripper);
    stripper->deadline = clock_ns(CLOCK_THREAD_CPUTIME_ID) + CPU_TIME_LIMIT_S * NS_PER_S;
    return copier_init(&stripper->copier, target, source, 0);
}

/* Adds the rule's kind to the verdict if it matches the text. */
static int judge(struct stripper *stripper, const struct rule *rule, const char *text,
                 struct error *error, uint8_t *verdict) {
    int r = take_step(NULL, stripper);
    if (r == 0 && rule->code)
        r = pcre2_match(rule->code, (PCRE2_SPTR)text, PCRE2_ZERO_TERMINATED, 0, 0, stripper->match,
                        stripper->context);
    else if (r == 0 && !strstr(text, rule->pattern))
        r = PCRE2_ERROR_NOMATCH;

    if (r >= 0)
        *verdict |= KIND(rule->kind);
    if (r >= 0 || r == PCRE2_ERROR_NOMATCH)
        return 0;
    if (r == PCRE2_ERROR_NOMEMORY)
        return -ENOMEM;
    return error_set(error, -EINVAL,
                     "The pattern \"%.200s\" takes too much work to match (stopped at \"%.100s\"). "
                     "Simplify it: nested repeats such as (a+)+ are the usual cause.",
                     rule->pattern, text);
}

static int judge_all(struct stripper *stripper, const struct strip_rules *rules,
                     struct error *error) {
    const struct profile *source = stripper->copier.source;
    int r = 0;
    for (size_t i = 0; i < source->mapping_count; i++)
        for (size_t j = 0; r == 0 && j < rules->count; j++)
            if (rules->rules[j].kind == STRIP_MAPPING)
                r = judge(stripper, &rules->rules[j],
                          profile_text(source, source->mappings[i].path), error,
                          &stripper->mappings[i]);
    for (size_t i = 0; i < source->function_count; i++) {
        uint32_t name = function_name(source, i);
        if (stripper->names[name] & JUDGED)
            continue;
        stripper->names[name] = JUDGED;
        for (size_t j = 0; r == 0 && j < rules->count; j++)
            if (rules->rules[j].kind != STRIP_MAPPING)
                r = judge(stripper, &rules->rules[j], profile_text(source, name), error,
                          &stripper->names[name]);
    }
    return r;
}

/* A location is as many frames as it has lines, or one if it has none. */
static size_t inline_count(const struct stripper *stripper, uint32_t location) {
    return MAX(stripper->copier.source->locations[location].line_count, 1);
}

static unsigned verdict_of(const struct stripper *stripper, uint32_t location, size_t line) {
    const struct profile *source = stripper->copier.source;
    const struct location *entry = &source->locations[location];
    unsigned verdict = entry->mapping == PROFILE_NONE ? 0 : stripper->mappings[entry->mapping];
    if (entry->line_count > 0)
        verdict |=
            stripper->names[function_name(source, location_lines(source, location)[line].function)];
    return verdict;
}

/* What the rules leave of a location from this line outward, or PROFILE_NONE. */
static uint32_t copy_remainder(struct stripper *stripper, uint32_t location, size_t first_line) {
    struct copier *copier = &stripper->copier;
    size_t total = inline_count(stripper, location), kept = 0;
    for (size_t i = first_line; i < total; i++)
        kept += !(verdict_of(stripper, location, i) & DROPPED);
    if (kept == 0)
        return PROFILE_NONE;
    if (kept == total)
        return copy_location(copier, location);
    kept = 0;
    for (size_t i = first_line; i < total; i++)
        if (!(verdict_of(stripper, location, i) & DROPPED))
            copier->lines[kept++] = location_lines(copier->source, location)[i];
    return copy_location_with_lines(copier, location, kept);
}

static void strip_sample(struct stripper *stripper, size_t sample) {
    struct copier *copier = &stripper->copier;
    const uint32_t *frames = sample_frames(copier->source, sample);
    size_t count = copier->source->samples[sample].frame_count;

    /* The new leaf is the first frame that stays, counting again after each STRIP_BELOW match. */
    size_t leaf = count, leaf_line = 0;
    for (size_t i = 0; i < count; i++)
        for (size_t line = 0; line < inline_count(stripper, frames[i]); line++) {
            unsigned verdict = verdict_of(stripper, frames[i], line);
            if (verdict & KIND(STRIP_BELOW)) {
                leaf = count;
            } else if (leaf == count && !(verdict & (DROPPED | KIND(STRIP_LEAF)))) {
                leaf = i;
                leaf_line = line;
            }
        }

    size_t kept = 0;
    for (size_t i = leaf; i < count; i++) {
        uint32_t location = copy_remainder(stripper, frames[i], i == leaf ? leaf_line : 0);
        if (location != PROFILE_NONE)
            copier->frames[kept++] = location;
    }
    if (kept == 0 && count > 0)
        copier->frames[kept++] = profile_named_location(copier->target, FRAME_STRIPPED);
    uint32_t added =
        profile_add_sample(copier->target, copier->frames, kept, copier->labels,
                           copy_labels(copier, sample), sample_values(copier->source, sample));
    copy_moments(copier, sample, added);
}

int profile_strip(struct profile **profile, const struct strip_rules *rules, struct error *error) {
    if (!rules || rules->count == 0)
        return 0;
    _cleanup_(profile_freep) struct profile *target = profile_new();
    _cleanup_(stripper_done) struct stripper stripper = {0};
    if (!target || stripper_init(&stripper, target, *profile) < 0)
        return -ENOMEM;
    int r = judge_all(&stripper, rules, error);
    if (r < 0)
        return r;

    copy_header(&stripper.copier);
    copy_mappings(&stripper.copier);
    for (size_t i = 0; i < (*profile)->sample_count; i++)
        strip_sample(&stripper, i);
    if (copy_comments(&stripper.copier) < 0 || profile_status(target) < 0)
        return -ENOMEM;
    profile_free(*profile);
    *profile = TAKE_PTR(target);
    return 0;
}

int profile_strip_operator_new(struct profile **profile, struct error *error) {
    _cleanup_(strip_rules_freep) struct strip_rules *rules = NULL;
    return strip_rules_add(&rules, STRIP_LEAF, "^operator new(\\[\\])?(\\(|$)", error)
               ?: profile_strip(profile, rules, error);
}
