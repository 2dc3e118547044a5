/* Reads heap dumps in two spellings. jemalloc's:
 *
 *     heap_v2/N
 *     @ address...
 *       t*: objects: bytes [objects: bytes]
 *
 * and that of gperftools and Go:
 *
 *     heap profile: objects: bytes [objects: bytes] @ heap_v2/N
 *     objects: bytes [objects: bytes] @ address...
 */
#include "lib/format/heap_dump.h"

#include <math.h>

#include "lib/format/maps.h"
#include "lib/format/stack_text.h"

struct scanner {
    struct reader *reader;
    heap_stack_fn *visit;
    void *context;
    uint64_t sample_bytes; /* 0 if every allocation was recorded */
    struct addresses addresses;
    size_t stack_line; /* of a stack that still waits for its weight, or 0 */
};

const char *heap_value_name(enum heap_value value) {
    static const char *const names[HEAP_VALUE_COUNT] = {"alloc_objects", "alloc_space",
                                                        "inuse_objects", "inuse_space"};
    return names[value];
}

void heap_profile_init(struct profile *profile, uint64_t sample_bytes) {
    for (enum heap_value i = 0; i < HEAP_VALUE_COUNT; i++)
        profile_add_type(profile, heap_value_name(i), i % 2 == 0 ? "count" : "bytes");
    profile->default_type = profile_string(profile, heap_value_name(HEAP_INUSE_SPACE));
    profile_set_period(profile, "space", "bytes", (int64_t)MIN(sample_bytes, INT64_MAX));
}

double heap_scale(double objects, double bytes, uint64_t sample_bytes) {
    if (objects == 0 || bytes == 0)
        return 0;
    return sample_bytes == 0 ? 1 : -1 / expm1(-bytes / objects / (double)sample_bytes);
}

/* "objects: bytes", unbiased. */
static bool take_pair(struct span *line, uint64_t sample_bytes, int64_t values[2]) {
    uint64_t objects, bytes;
    if (!span_take_number(line, 10, &objects) || !span_take(line, ":") ||
        !span_take_number(line, 10, &bytes))
        return false;
    double scale = heap_scale((double)objects, (double)bytes, sample_bytes);
    values[0] = round_saturated((double)objects * scale);
    values[1] = round_saturated((double)bytes * scale);
    return true;
}

static bool take_values(struct span *line, uint64_t sample_bytes, int64_t values[]) {
    return take_pair(line, sample_bytes, values + HEAP_INUSE_OBJECTS) && span_take(line, "[") &&
           take_pair(line, sample_bytes, values + HEAP_ALLOC_OBJECTS) && span_take(line, "]");
}

/* gperftools' own heap profiler, and tcmalloc's records of growth and of fragmentation, which may
 * end in a "z". */
static bool is_unsampled(struct span kind) {
    return span_take(&kind, "heapprofile") || span_take(&kind, "growth") ||
           span_take(&kind, "fragmentation");
}

static int read_header(struct scanner *scanner) {
    struct span line;
    int64_t totals[HEAP_VALUE_COUNT];
    if (!reader_line(scanner->reader, &line))
        return error_set(scanner->reader->error, -EINVAL, "The heap dump is empty.");
    struct span whole = line;
    if (span_take(&line, "heap profile:") && take_values(&line, 0, totals) &&
        span_take(&line, "@") && is_unsampled(line))
        return 0;
    /* Go writes twice its period. */
    bool is_v2 = span_take(&line, "heap_v2/") || span_take(&line, "heapz_v2/");
    unsigned factor = is_v2 ? 1 : span_take(&line, "heap/") ? 2 : 0;
    uint64_t period;
    if (factor == 0 || !span_take_number(&line, 10, &period) || period < factor ||
        span_size(line) > 0)
        return reader_fail(scanner->reader,
                           "the header \"%.*s\" must end in heap_v2/N, N being the bytes between "
                           "samples",
                           SPAN_QUOTE(whole));
    scanner->sample_bytes = period / factor;
    return 0;
}

static int check_no_stack_waits(struct scanner *scanner) {
    if (scanner->stack_line == 0)
        return 0;
    scanner->reader->line = scanner->stack_line;
    return reader_fail(scanner->reader, "the stack has no \"t*:\" line with its weight (is the "
                                        "file cut short?)");
}

static int read_line(struct scanner *scanner, struct span line) {
    struct span whole = line;
    if (span_take(&line, "@")) {
        int r = check_no_stack_waits(scanner);
        scanner->stack_line = scanner->reader->line;
        return r < 0 ? r : stack_text_scan(scanner->reader, line, &scanner->addresses);
    }
    bool is_total = span_take(&line, "t*:");
    /* One thread's share, the ages of objects (f:) and comments add nothing to the totals. */
    if (!is_total && strchr("tf#", *line.start))
        return 0;

    int64_t values[HEAP_VALUE_COUNT];
    if (!take_values(&line, scanner->sample_bytes, values) || (!is_total && !span_take(&line, "@")))
        return reader_fail(scanner->reader,
                           "\"%.*s\" is neither a stack nor \"objects: bytes [objects: bytes]\" "
                           "(is the file cut short?)",
                           SPAN_QUOTE(whole));
    if (is_total && scanner->stack_line == 0)
        return 0; /* the total of the whole dump */
    int r = is_total ? 0 : stack_text_scan(scanner->reader, line, &scanner->addresses);
    scanner->stack_line = 0;
    return r < 0 ? r
                 : scanner->visit(scanner->context, scanner->addresses.items,
                                  scanner->addresses.count, values);
}

/* Leaves the input at the maps. */
static int scan(struct reader *reader, heap_stack_fn *visit, void *context,
                uint64_t *sample_bytes) {
    struct scanner scanner = {.reader = reader, .visit = visit, .context = context};
    reader->format = "heap";
    int r = read_header(&scanner);
    if (r == 0)
        *sample_bytes = scanner.sample_bytes;
    for (struct span line; r >= 0 && reader_line(reader, &line);) {
        if (is_maps_heading(line))
            break;
        r = read_line(&scanner, line);
    }
    free(scanner.addresses.items);
    return r < 0 ? r : check_no_stack_waits(&scanner);
}

int heap_dump_scan(const char *text, size_t size, heap_stack_fn *visit, void *context,
                   struct error *error, uint64_t *sample_bytes) {
    text = size > 0 ? text : "";
    struct reader reader = {.error = error, .input = {text, text + size}, .origin = text};
    return scan(&reader, visit, context, sample_bytes);
}

static int add_stack(void *context, const uint64_t *addresses, size_t count,
                     const int64_t values[HEAP_VALUE_COUNT]) {
    return stack_text_push(context, addresses, count)
               ?: reader_add_sample(context, NULL, 0, values);
}

int heap_read(struct reader *reader) {
    uint64_t sample_bytes = 0;
    heap_profile_init(reader->profile, 0);
    int r = scan(reader, add_stack, reader, &sample_bytes);
    reader->profile->period = (int64_t)MIN(sample_bytes, INT64_MAX);
    return r < 0 ? r : maps_read(reader);
}
