/* Reads the text in which gperftools and Go give waits for locks:
 *
 *     --- contention:
 *     cycles/second=3000000000
 *     sampling period=100
 *     cycles count @ address...
 */
#include "base/clock.h"
#include "lib/format/maps.h"
#include "lib/format/stack_text.h"

struct rates {
    uint64_t cycles_per_second;
    uint64_t period; /* one wait in this many was recorded */
};

static bool take_attribute(struct span line, const char *name, uint64_t *value) {
    return span_take(&line, name) && span_take(&line, "=") && span_take_number(&line, 10, value);
}

static void read_attribute(struct span line, struct profile *profile, struct rates *rates) {
    uint64_t milliseconds;
    take_attribute(line, "cycles/second", &rates->cycles_per_second);
    take_attribute(line, "sampling period", &rates->period);
    if (take_attribute(line, "ms since reset", &milliseconds))
        profile->duration_ns = round_saturated((double)milliseconds * NS_PER_MS);
}

static int read_stack(struct reader *reader, const struct rates *rates, struct span line) {
    struct span whole = line;
    uint64_t cycles, count;
    if (!span_take_number(&line, 10, &cycles) || !span_take_number(&line, 10, &count) ||
        !span_take(&line, "@"))
        return reader_fail(reader, "\"%.*s\" is not \"CYCLES COUNT @ ADDRESSES\"",
                           SPAN_QUOTE(whole));
    if (rates->cycles_per_second == 0)
        return reader_fail(reader, "no line \"cycles/second=N\" says how long a cycle is");
    double period = (double)MAX(rates->period, 1);
    int64_t values[] = {
        round_saturated((double)count * period),
        round_saturated((double)cycles * period * NS_PER_S / (double)rates->cycles_per_second)};
    return stack_text_read(reader, line) ?: reader_add_sample(reader, NULL, 0, values);
}

int contention_read(struct reader *reader) {
    struct profile *profile = reader->profile;
    struct rates rates = {0};
    reader->format = "contention";
    profile_add_type(profile, "contentions", "count");
    profile_add_type(profile, "delay", "nanoseconds");
    int r = profile_status(profile);
    for (struct span line; r == 0 && reader_line(reader, &line) && !is_maps_heading(line);) {
        if (line.start[0] == '-' || line.start[0] == '#')
            continue;
        if (memchr(line.start, '=', span_size(line)))
            read_attribute(line, profile, &rates);
        else
            r = read_stack(reader, &rates, line);
    }
    profile_set_period(profile, "contentions", "count",
                       (int64_t)MIN(MAX(rates.period, 1), INT64_MAX));
    return r ?: maps_read(reader);
}
