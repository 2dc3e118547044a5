/* Writes heap dumps in the two spellings that heap_dump.c reads. A profile holds estimates of the
 * true numbers, and readers scale what they read, so the work is in undoing heap_scale(). */
#include <inttypes.h>
#include <math.h>

#include "format/address_space.h"
#include "format/heap_dump.h"
#include "format/maps.h"
#include "format/writer.h"

/* A second record is worth its line when one alone gets the objects wrong by this share. */
#define OBJECT_TOLERANCE 0.01

struct pair {
    double objects, bytes;
};

struct record {
    struct pair inuse, alloc;
};

struct dump {
    struct profile *profile;
    size_t types[HEAP_VALUE_COUNT]; /* positions in the profile, or its type_count */
    uint64_t sample_bytes;
};

static struct pair scaled(struct pair pair, uint64_t sample_bytes) {
    double scale = heap_scale(pair.objects, pair.bytes, sample_bytes);
    return (struct pair){pair.objects * scale, pair.bytes * scale};
}

/* With this many objects, the record whose scaled bytes come nearest to the goal. Those grow with
 * the record's bytes, and exceed them by less than sample_bytes for each object. */
static struct pair fit_bytes(double objects, double goal, uint64_t sample_bytes) {
    double low = fmax(1, floor(goal - objects * (double)sample_bytes)),
           high = fmax(low, ceil(goal));
    for (double middle; (middle = floor((low + high) / 2)) > low && middle < high;)
        if (scaled((struct pair){objects, middle}, sample_bytes).bytes < goal)
            low = middle;
        else
            high = middle;
    struct pair below = {objects, low}, above = {objects, high};
    return goal - scaled(below, sample_bytes).bytes < scaled(above, sample_bytes).bytes - goal
               ? below
               : above;
}

/* One or two records that scale to the goal: its bytes first, its objects as well as may be. */
static void bias(struct pair goal, uint64_t sample_bytes, struct pair *first, struct pair *second) {
    *first = *second = (struct pair){0};
    if (goal.bytes <= 0)
        return;
    goal.objects = fmax(goal.objects, 1);
    double period = (double)sample_bytes;
    double samples = goal.objects / heap_scale(goal.objects, goal.bytes, sample_bytes);
    /* Each sample stands for more than one period of bytes. */
    double count = fmax(1, fmin(round(samples), ceil(goal.bytes / period) - 1));
    *first = fit_bytes(count, goal.bytes, sample_bytes);
    double miss = fabs(scaled(*first, sample_bytes).objects - goal.objects);
    if (miss <= fmax(1, OBJECT_TOLERANCE * goal.objects))
        return;

    /* Mixed sizes make a fraction of a sample. Then small objects carry the count, and one large
     * object the remaining bytes. */
    for (int fewer = 1; fewer <= 2 && fewer < count && count < goal.objects; fewer++) {
        struct pair small = {count - fewer};
        double size = -period * log1p(-small.objects / (goal.objects - 1));
        small.bytes = fmax(1, round(small.objects * size));
        struct pair covered = scaled(small, sample_bytes);
        if (goal.bytes - covered.bytes <= period)
            continue;
        struct pair large = fit_bytes(1, goal.bytes - covered.bytes, sample_bytes);
        double rest = fabs(covered.objects + scaled(large, sample_bytes).objects - goal.objects);
        if (rest < miss) {
            miss = rest;
            *first = small;
            *second = large;
        }
    }
}

static struct pair pair_of(const struct dump *dump, size_t sample, enum heap_value objects) {
    double numbers[2] = {0};
    for (size_t i = 0; i < 2; i++)
        if (dump->types[objects + i] < dump->profile->type_count)
            numbers[i] = (double)sample_values(dump->profile, sample)[dump->types[objects + i]];
    return (struct pair){numbers[0], numbers[1]};
}

/* No record scales to less than one period. A profile with such a stack gets a period of 1 byte,
 * at which readers leave the numbers as they are. */
static uint64_t choose_period(const struct dump *dump) {
    double period = (double)MAX(dump->profile->period, 1);
    for (size_t i = 0; i < dump->profile->sample_count; i++)
        for (enum heap_value value = 0; value < HEAP_VALUE_COUNT; value += 2) {
            double bytes = pair_of(dump, i, value).bytes;
            if (bytes > 0 && bytes < period)
                return 1;
        }
    return MAX(dump->profile->period, 1);
}

static void append_record(struct buffer *out, const struct record *record) {
    buffer_printf(out, "%.0f: %.0f [%.0f: %.0f]", record->inuse.objects, record->inuse.bytes,
                  record->alloc.objects, record->alloc.bytes);
}

static void append_stack(struct buffer *out, const struct profile *profile, size_t sample) {
    buffer_putc(out, '@');
    for (size_t i = 0; i < profile->samples[sample].frame_count; i++)
        buffer_printf(out, " 0x%" PRIx64,
                      profile->locations[sample_frames(profile, sample)[i]].address + 1);
    buffer_putc(out, '\n');
}

static void add_pair(struct pair *sum, struct pair pair) {
    sum->objects += pair.objects;
    sum->bytes += pair.bytes;
}

static int write_records(const struct dump *dump, bool as_jemalloc, struct error *error,
                         struct record *total, struct buffer *out) {
    int r = 0;
    for (size_t i = 0; r == 0 && i < dump->profile->sample_count; i++) {
        struct record records[2];
        bias(pair_of(dump, i, HEAP_INUSE_OBJECTS), dump->sample_bytes, &records[0].inuse,
             &records[1].inuse);
        bias(pair_of(dump, i, HEAP_ALLOC_OBJECTS), dump->sample_bytes, &records[0].alloc,
             &records[1].alloc);
        for (size_t j = 0; j < 2 && records[j].inuse.objects + records[j].alloc.objects > 0; j++) {
            add_pair(&total->inuse, records[j].inuse);
            add_pair(&total->alloc, records[j].alloc);
            if (as_jemalloc) {
                append_stack(out, dump->profile, i);
                buffer_puts(out, "  t*: ");
                append_record(out, &records[j]);
                buffer_putc(out, '\n');
            } else {
                append_record(out, &records[j]);
                buffer_putc(out, ' ');
                append_stack(out, dump->profile, i);
            }
        }
        r = output_status(out, error);
    }
    return r;
}

static int write_dump(const struct profile *profile, bool as_jemalloc, struct error *error,
                      struct buffer *out) {
    struct dump dump = {0};
    for (enum heap_value value = 0; value < HEAP_VALUE_COUNT; value++) {
        size_t *type = &dump.types[value];
        while (*type < profile->type_count &&
               !streq(profile_text(profile, profile->types[*type].type), heap_value_name(value)))
            ++*type;
    }
    if (MIN(dump.types[HEAP_INUSE_SPACE], dump.types[HEAP_ALLOC_SPACE]) == profile->type_count)
        return error_set(error, -EINVAL,
                         "This format holds only heap profiles, and this profile has neither "
                         "inuse_space nor alloc_space. Use pprof, or legacy for a CPU profile.");
    _cleanup_(profile_freep) struct profile *placed = NULL;
    int r = address_space_place(profile, error, &placed);
    if (r < 0)
        return r;
    dump.profile = placed;
    dump.sample_bytes = choose_period(&dump);

    _cleanup_(buffer_done) struct buffer body = {0};
    struct record total = {0};
    r = write_records(&dump, as_jemalloc, error, &total, &body);
    if (r < 0)
        return r;
    if (as_jemalloc)
        buffer_printf(out, "heap_v2/%" PRIu64 "\n  t*: ", dump.sample_bytes);
    else
        buffer_puts(out, "heap profile: ");
    append_record(out, &total);
    if (!as_jemalloc)
        buffer_printf(out, " @ heap_v2/%" PRIu64, dump.sample_bytes);
    buffer_printf(out, "\n%s\nMAPPED_LIBRARIES:\n", buffer_text(&body));
    return maps_write(placed, error, out);
}

int jemalloc_write(const struct profile *profile, struct error *error, struct buffer *out) {
    return write_dump(profile, true, error, out);
}

int heap_text_write(const struct profile *profile, struct error *error, struct buffer *out) {
    return write_dump(profile, false, error, out);
}
