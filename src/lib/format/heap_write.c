/* Writes heap dumps in the two spellings that heap_dump.c reads. A profile holds estimates of the
 * true numbers, and readers scale what they read, so the work is in undoing heap_scale(). */
#include <inttypes.h>
#include <math.h>

#include "base/array.h"
#include "lib/format/address_space.h"
#include "lib/format/heap_dump.h"
#include "lib/format/maps.h"
#include "lib/format/stack_text.h"
#include "lib/format/writer.h"

/* A second record is worth its line when one alone gets the objects wrong by this share. */
#define OBJECT_TOLERANCE 0.01

/* The search for it is slow, so in a huge profile only the first stacks get one. */
#define SPLIT_STACK_LIMIT 50000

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

/* With this many objects, the record whose scaled bytes are the goal's. Those grow with the
 * record's bytes, and exceed them by less than sample_bytes for each object. */
static struct pair fit_bytes(double objects, struct pair goal, uint64_t sample_bytes) {
    double low = fmax(1, floor(goal.bytes - objects * (double)sample_bytes));
    double high = fmax(low, ceil(goal.bytes));
    for (double middle; (middle = floor((low + high) / 2)) > low && middle < high;)
        if (scaled((struct pair){objects, middle}, sample_bytes).bytes < goal.bytes)
            low = middle;
        else
            high = middle;
    struct pair below = scaled((struct pair){objects, low}, sample_bytes);
    struct pair above = scaled((struct pair){objects, high}, sample_bytes);
    bool low_is_better = goal.bytes - below.bytes < above.bytes - goal.bytes;
    if (round(below.bytes) == round(above.bytes))
        low_is_better = fabs(below.objects - goal.objects) < fabs(above.objects - goal.objects);
    return (struct pair){objects, low_is_better ? low : high};
}

static double objects_missed(struct pair goal, uint64_t sample_bytes, const struct pair parts[2]) {
    return fabs(scaled(parts[0], sample_bytes).objects + scaled(parts[1], sample_bytes).objects -
                goal.objects);
}

/* Objects of mixed sizes fit no single record. Then `count` small ones carry most of the objects,
 * and a large one the remaining bytes. The small record's bytes are found by bisection: the more
 * it has, the fewer objects it stands for. Replaces best with anything better. */
static void try_two_records(struct pair goal, uint64_t sample_bytes, double count,
                            struct pair best[2]) {
    double low = 0, high = fit_bytes(count + 1, goal, sample_bytes).bytes * count / (count + 1) + 1;
    for (double middle; (middle = floor((low + high) / 2)) > low && middle < high;) {
        struct pair parts[2] = {{count, middle}};
        struct pair small = scaled(parts[0], sample_bytes);
        struct pair rest = {goal.objects - small.objects, goal.bytes - round(small.bytes)};
        if (rest.bytes <= (double)sample_bytes) {
            high = middle;
            continue;
        }
        parts[1] = fit_bytes(1, rest, sample_bytes);
        if (objects_missed(goal, sample_bytes, parts) < objects_missed(goal, sample_bytes, best))
            memcpy(best, parts, sizeof parts);
        if (scaled(parts[1], sample_bytes).objects > rest.objects)
            low = middle;
        else
            high = middle;
    }
}

/* One or two records that scale to the goal: its bytes exactly, its objects as well as may be. */
static void bias(struct pair goal, uint64_t sample_bytes, bool may_split, struct pair parts[2]) {
    parts[0] = parts[1] = (struct pair){0};
    if (goal.bytes <= 0)
        return;
    goal.objects = fmax(goal.objects, 1);
    double samples = goal.objects / heap_scale(goal.objects, goal.bytes, sample_bytes);
    /* Each sample stands for more than one period of bytes. */
    double count = fmax(1, fmin(round(samples), ceil(goal.bytes / (double)sample_bytes) - 1));
    parts[0] = fit_bytes(count, goal, sample_bytes);
    double tolerance = fmax(1, OBJECT_TOLERANCE * goal.objects);
    for (int fewer = 1; may_split && fewer <= 2 && fewer < count; fewer++)
        if (objects_missed(goal, sample_bytes, parts) > tolerance)
            try_two_records(goal, sample_bytes, count - fewer, parts);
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

enum dialect {
    JEMALLOC,
    GPERFTOOLS,
    GO, /* gperftools' with names */
};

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

static int by_bytes_in_use(const void *a, const void *b, void *dump) {
    size_t first = *(const uint32_t *)a, second = *(const uint32_t *)b;
    double more = pair_of(dump, second, HEAP_INUSE_OBJECTS).bytes -
                  pair_of(dump, first, HEAP_INUSE_OBJECTS).bytes;
    return more != 0 ? (more > 0) - (more < 0) : (first > second) - (first < second);
}

static int write_records(const struct dump *dump, enum dialect dialect, struct error *error,
                         struct record *total, struct buffer *out) {
    size_t count = dump->profile->sample_count;
    /* Go's text is for people, who read from the top. */
    _cleanup_(freep) uint32_t *order =
        array_order(count, dialect == GO ? by_bytes_in_use : NULL, (void *)dump);
    if (!order)
        return -ENOMEM;

    int r = 0;
    for (size_t position = 0; r == 0 && position < count; position++) {
        size_t i = order[position];
        struct pair inuse[2], alloc[2];
        bias(pair_of(dump, i, HEAP_INUSE_OBJECTS), dump->sample_bytes, i < SPLIT_STACK_LIMIT,
             inuse);
        bias(pair_of(dump, i, HEAP_ALLOC_OBJECTS), dump->sample_bytes, i < SPLIT_STACK_LIMIT,
             alloc);
        struct record records[2] = {{inuse[0], alloc[0]}, {inuse[1], alloc[1]}};
        for (size_t j = 0; j < 2 && records[j].inuse.objects + records[j].alloc.objects > 0; j++) {
            add_pair(&total->inuse, records[j].inuse);
            add_pair(&total->alloc, records[j].alloc);
            if (dialect == JEMALLOC) {
                append_stack(out, dump->profile, i);
                buffer_puts(out, "  t*: ");
                append_record(out, &records[j]);
                buffer_putc(out, '\n');
            } else {
                append_record(out, &records[j]);
                buffer_putc(out, ' ');
                append_stack(out, dump->profile, i);
            }
            if (dialect == GO) {
                stack_text_write_frames(dump->profile, i, out);
                buffer_putc(out, '\n');
            }
        }
        r = output_status(out, error);
    }
    return r;
}

static int write_dump(const struct profile *profile, enum dialect dialect, struct error *error,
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
    int r = address_space_place(profile, dialect == GO, error, &placed);
    if (r < 0)
        return r;
    dump.profile = placed;
    dump.sample_bytes = choose_period(&dump);

    _cleanup_(buffer_done) struct buffer body = {0};
    struct record total = {0};
    r = write_records(&dump, dialect, error, &total, &body);
    if (r < 0)
        return r;
    if (fmax(fmax(total.inuse.objects, total.inuse.bytes),
             fmax(total.alloc.objects, total.alloc.bytes)) >= 0x1p64)
        return error_set(error, -EINVAL,
                         "This format starts with the totals, and this profile's do not fit in 64 "
                         "bits. Use pprof.");
    if (dialect == JEMALLOC)
        buffer_printf(out, "heap_v2/%" PRIu64 "\n  t*: ", dump.sample_bytes);
    else
        buffer_puts(out, "heap profile: ");
    append_record(out, &total);
    if (dialect != JEMALLOC)
        buffer_printf(out, " @ heap_v2/%" PRIu64, dump.sample_bytes);
    buffer_printf(out, "\n%s\nMAPPED_LIBRARIES:\n", buffer_text(&body));
    return maps_write(placed, error, out);
}

int jemalloc_write(const struct profile *profile, struct error *error, struct buffer *out) {
    return write_dump(profile, JEMALLOC, error, out);
}

int heap_text_write(const struct profile *profile, struct error *error, struct buffer *out) {
    return write_dump(profile, GPERFTOOLS, error, out);
}

int named_heap_text_write(const struct profile *profile, struct error *error, struct buffer *out) {
    return write_dump(profile, GO, error, out);
}
