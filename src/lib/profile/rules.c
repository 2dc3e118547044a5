#include "lib/profile/rules.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "base/clock.h"

#define RULE_LIMIT 64
#define PATTERN_LIMIT 4096

/* The engine's limits hold for one attempt at one position of one name. The time bounds the sum. */
#define MATCH_LIMIT 1000000
#define DEPTH_LIMIT 10000
#define HEAP_LIMIT_KIB 8192
#define CPU_TIME_LIMIT_S 3
#define STEPS_PER_CLOCK_READING 256

#define JUDGED 0x80U

struct strip_rules {
    struct rule {
        enum strip_kind kind;
        char *pattern;
        pcre2_code *code; /* NULL for STRIP_MAPPING */
    } rules[RULE_LIMIT];
    size_t count;
};

struct matcher {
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
        return error_set(error, -EINVAL, "An empty pattern would match every frame. Give a name.");
    if (strlen(pattern) > PATTERN_LIMIT)
        return error_set(error, -EINVAL, "A pattern may have at most %d bytes.", PATTERN_LIMIT);
    if (!*rules)
        *rules = calloc(1, sizeof **rules);
    if (!*rules)
        return -ENOMEM;
    if ((*rules)->count == RULE_LIMIT)
        return error_set(error, -EINVAL, "There are more than %d rules. Join some with |.",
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

static void matcher_done(struct matcher *matcher) {
    pcre2_match_context_free(matcher->context);
    pcre2_match_data_free(matcher->match);
}

/* The engine calls this at each step of a match, and gives up on a negative result. */
static int take_step(__attribute__((unused)) pcre2_callout_block *block, void *context) {
    struct matcher *matcher = context;
    bool late = ++matcher->steps % STEPS_PER_CLOCK_READING == 0 &&
                clock_ns(CLOCK_THREAD_CPUTIME_ID) > matcher->deadline;
    return late ? PCRE2_ERROR_MATCHLIMIT : 0;
}

static int matcher_init(struct matcher *matcher) {
    matcher->context = pcre2_match_context_create(NULL);
    matcher->match = pcre2_match_data_create(1, NULL);
    if (!matcher->context || !matcher->match)
        return -ENOMEM;
    pcre2_set_match_limit(matcher->context, MATCH_LIMIT);
    pcre2_set_depth_limit(matcher->context, DEPTH_LIMIT);
    pcre2_set_heap_limit(matcher->context, HEAP_LIMIT_KIB);
    pcre2_set_callout(matcher->context, take_step, matcher);
    matcher->deadline = clock_ns(CLOCK_THREAD_CPUTIME_ID) + CPU_TIME_LIMIT_S * NS_PER_S;
    return 0;
}

/* Adds the rule's kind to the verdict if it matches the text. */
static int judge(struct matcher *matcher, const struct rule *rule, const char *text,
                 struct error *error, uint8_t *verdict) {
    int r = take_step(NULL, matcher);
    if (r == 0 && rule->code)
        r = pcre2_match(rule->code, (PCRE2_SPTR)text, PCRE2_ZERO_TERMINATED, 0, 0, matcher->match,
                        matcher->context);
    else if (r == 0 && !strstr(text, rule->pattern))
        r = PCRE2_ERROR_NOMATCH;

    if (r >= 0)
        *verdict |= STRIP_BIT(rule->kind);
    if (r >= 0 || r == PCRE2_ERROR_NOMATCH)
        return 0;
    if (r == PCRE2_ERROR_NOMEMORY)
        return -ENOMEM;
    return error_set(error, -EINVAL,
                     "The pattern \"%.200s\" takes too much work to match (stopped at \"%.100s\"). "
                     "Simplify it: nested repeats such as (a+)+ are the usual cause.",
                     rule->pattern, text);
}

static int judge_all(struct matcher *matcher, const struct strip_rules *rules, struct error *error,
                     struct verdicts *verdicts) {
    const struct profile *source = verdicts->profile;
    int r = 0;
    for (size_t i = 0; i < source->mapping_count; i++)
        for (size_t j = 0; r == 0 && j < rules->count; j++)
            if (rules->rules[j].kind == STRIP_MAPPING)
                r = judge(matcher, &rules->rules[j], profile_text(source, source->mappings[i].path),
                          error, &verdicts->mappings[i]);
    for (size_t i = 0; i < source->function_count; i++) {
        uint32_t name = function_name(source, i);
        if (verdicts->names[name] & JUDGED)
            continue;
        verdicts->names[name] = JUDGED;
        for (size_t j = 0; r == 0 && j < rules->count; j++)
            if (rules->rules[j].kind != STRIP_MAPPING)
                r = judge(matcher, &rules->rules[j], profile_text(source, name), error,
                          &verdicts->names[name]);
    }
    return r;
}

int verdicts_init(struct verdicts *verdicts, const struct profile *profile,
                  const struct strip_rules *rules, struct error *error) {
    _cleanup_(matcher_done) struct matcher matcher = {0};
    *verdicts = (struct verdicts){profile, calloc(profile->mapping_count + 1, 1),
                                  calloc(profile->string_count, 1)};
    if (!verdicts->mappings || !verdicts->names)
        return -ENOMEM;
    return rules ? matcher_init(&matcher) ?: judge_all(&matcher, rules, error, verdicts) : 0;
}

void verdicts_done(struct verdicts *verdicts) {
    free(verdicts->mappings);
    free(verdicts->names);
}

unsigned verdict_of(const struct verdicts *verdicts, uint32_t location, size_t line) {
    const struct profile *profile = verdicts->profile;
    const struct location *entry = &profile->locations[location];
    unsigned verdict = entry->mapping == PROFILE_NONE ? 0 : verdicts->mappings[entry->mapping];
    if (entry->line_count > 0)
        verdict |=
            verdicts
                ->names[function_name(profile, location_lines(profile, location)[line].function)];
    return verdict;
}
