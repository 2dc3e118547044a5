/* Reads folded stacks: a line for each, "root;caller;leaf WEIGHT". Almost any text has lines that
 * end in a number, so a first pass decides what the file is, and how to read its weights. */
#include <math.h>
#include <stdio.h>

#include "lib/format/reader.h"

#define SCALE_STEP 1000
#define SCALE_MAX 1e12

struct folded_line {
    struct span stack, weight;
    double value;
};

struct survey {
    size_t stacks, strays;
    size_t first_stray; /* the number of its line */
    struct span stray;
    bool all_have_two;   /* every stack has two counts: before and after */
    double scale, total; /* by what weights are multiplied, so that their fractions are kept */
};

static bool is_comment(struct span line) {
    return line.start[0] == '#' && (span_size(line) == 1 || is_blank(line.start[1]));
}

/* False if the text does not end in a number. */
static bool split(struct span text, struct folded_line *line) {
    const char *start = text.end;
    while (start > text.start && !is_blank(start[-1]))
        start--;
    *line = (struct folded_line){span_trim((struct span){text.start, start}), {start, text.end}};
    return span_to_decimal(line->weight, &line->value);
}

/* The count before the weight, as difffolded.pl writes it. */
static bool split_earlier(const struct folded_line *line, struct folded_line *earlier) {
    return split(line->stack, earlier) && span_size(earlier->stack) > 0 && earlier->value >= 0 &&
           line->value >= 0;
}

/* Rounding may cost a weight a thousandth at most. */
static void make_room_for(double value, struct survey *survey) {
    survey->total += fabs(value);
    while (survey->scale < SCALE_MAX) {
        double scaled = fabs(value) * survey->scale;
        if (fabs(scaled - round(scaled)) <= scaled / 1000)
            return;
        survey->scale *= SCALE_STEP;
    }
}

static struct survey take_survey(struct reader ahead) {
    struct survey survey = {.all_have_two = true, .scale = 1};
    for (struct span text; reader_line(&ahead, &text);) {
        struct folded_line line, earlier;
        if (is_comment(text))
            continue;
        if (!split(text, &line)) {
            if (survey.strays++ == 0) {
                survey.first_stray = ahead.line;
                survey.stray = text;
            }
            continue;
        }
        survey.stacks++;
        make_room_for(line.value, &survey);
        survey.all_have_two = survey.all_have_two && split_earlier(&line, &earlier);
        if (survey.all_have_two)
            make_room_for(earlier.value, &survey);
    }
    while (survey.scale > 1 && survey.total * survey.scale >= 0x1p62)
        survey.scale /= SCALE_STEP;
    return survey;
}

static int check_survey(struct reader *reader, const struct survey *survey) {
    if (survey->stacks == 0 && survey->strays == 0)
        return reader_fail(reader, "it has comments but no stacks");
    reader->line = survey->first_stray;
    if (survey->strays == 1 && survey->stacks > 0 && survey->stray.end == reader->input.end)
        return reader_fail(reader,
                           "\"%.*s\" does not end in a space and a weight (is the file cut short?)",
                           SPAN_QUOTE(survey->stray));
    if (survey->strays > survey->stacks)
        return error_set(reader->error, -EINVAL,
                         "The input is not pprof, mzfg, a jemalloc heap_v2 dump or a gperftools "
                         "profile. Nor is it folded stacks: line %zu, \"%.*s\", does not end in a "
                         "space and a weight.",
                         reader->line, SPAN_QUOTE(survey->stray));
    reader->line = 0;
    return 0;
}

static void describe(const struct survey *survey, struct profile *profile) {
    /* Under a name of its own, a scaled type cannot be added to one of another scale. */
    char type[32] = "samples";
    if (survey->scale > 1) {
        snprintf(type, sizeof type, "samples_x%.0f", survey->scale);
        profile_comment(profile,
                        "Warning: the weights have fractions, and so are multiplied by %.0f",
                        survey->scale);
    }
    profile_add_type(profile, type, "count");
    if (survey->all_have_two)
        profile_comment(profile, "Each line has two counts. This is the second minus the first.");
    if (survey->strays > 0)
        profile_comment(
            profile,
            "Warning: skipped %zu of %zu lines, which do not end in a number; the first is "
            "line %zu, \"%.*s\"",
            survey->strays, survey->strays + survey->stacks, survey->first_stray,
            SPAN_QUOTE(survey->stray));
}

/* A bare address stays one, so that it can still be given a name. */
static uint32_t read_frame(struct profile *profile, struct span name) {
    struct span digits = name;
    uint64_t address;
    if (span_take(&digits, "0x") && span_take_number(&digits, 16, &address) &&
        span_size(digits) == 0)
        return profile_location(profile, PROFILE_NONE, address, NULL, 0);
    struct function function = {profile_string_sized(profile, name.start, span_size(name))};
    struct line line = {profile_function(profile, &function)};
    return profile_location(profile, PROFILE_NONE, 0, &line, 1);
}

static int64_t weight_of(struct reader *reader, const struct folded_line *line, double scale) {
    int64_t weight = 0;
    if (scale > 1)
        return llround(line->value * scale);
    reader_weight(reader, line->weight, &weight);
    return weight;
}

static int read_stack(struct reader *reader, const struct survey *survey, struct folded_line line) {
    int64_t weight = weight_of(reader, &line, survey->scale);
    struct folded_line earlier;
    if (survey->all_have_two && split_earlier(&line, &earlier)) {
        weight -= weight_of(reader, &earlier, survey->scale);
        line.stack = earlier.stack;
    }
    for (struct span rest = line.stack; rest.start < rest.end;) {
        const char *end = memchr(rest.start, ';', span_size(rest));
        struct span name = span_trim((struct span){rest.start, end ? end : rest.end});
        int r = span_size(name) > 0 ? reader_push(reader, read_frame(reader->profile, name)) : 0;
        if (r < 0)
            return r;
        rest.start = end ? end + 1 : rest.end;
    }
    reader_reverse(reader);
    return reader_add_sample(reader, NULL, 0, &weight);
}

int folded_read(struct reader *reader) {
    reader->format = "folded";
    struct survey survey = take_survey(*reader);
    int r = check_survey(reader, &survey);
    if (r == 0)
        describe(&survey, reader->profile);
    struct folded_line line;
    for (struct span text; r == 0 && reader_line(reader, &text);)
        if (!is_comment(text) && split(text, &line))
            r = read_stack(reader, &survey, line);
    return r;
}
