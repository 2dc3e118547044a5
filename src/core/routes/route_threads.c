/* Every thread's stack now, also as text. */
#include <inttypes.h>

#include "base/json_writer.h"
#include "base/text.h"
#include "core/collect/capture.h"
#include "core/locks/sentences.h"
#include "core/routes/deliver.h"
#include "core/routes/handlers.h"
#include "core/routes/sampling.h"
#include "core/sources/threads.h"
#include "lib/format/stack_text.h"

static int collect(struct request *request, const void *unused, struct error *error,
                   struct profile **out) {
    (void)unused;
    struct sampling sampling = {0};
    return sampling_read(&request->params, error, &sampling)
               ?: capture_threads(sampling.merge_threads, error, out);
}

static void append_labels(const struct profile *profile, size_t sample, struct buffer *out) {
    const struct label *labels = sample_labels(profile, sample);
    struct json_writer json = {.out = out, .outer_comma = ", "};
    buffer_puts(out, "# labels: ");
    json_begin_object(&json, NULL);
    for (size_t i = 0; i < profile->samples[sample].label_count; i++) {
        const char *key = profile_text(profile, labels[i].key);
        if (labels[i].text)
            json_write_text(&json, key, profile_text(profile, labels[i].text));
        else
            json_write_quoted_number(&json, key, labels[i].number);
    }
    json_end_object(&json);
    buffer_putc(out, '\n');
}

static int compare_stacks(const void *a, const void *b, void *context) {
    const struct profile *profile = context;
    size_t left = *(const size_t *)a, right = *(const size_t *)b;
    uint32_t count = profile->samples[left].frame_count,
             other = profile->samples[right].frame_count;
    if (count != other)
        return count > other ? -1 : 1;
    return memcmp(sample_frames(profile, left), sample_frames(profile, right),
                  count * sizeof(uint32_t));
}

static void append_group(const struct profile *profile, const size_t *samples, size_t count,
                         struct buffer *out) {
    int64_t threads = 0;
    for (size_t i = 0; i < count; i++)
        threads += sample_values(profile, samples[i])[0];
    buffer_printf(out, "%" PRId64 " @", threads);
    for (size_t i = 0; i < profile->samples[samples[0]].frame_count; i++)
        buffer_printf(out, " 0x%" PRIx64,
                      profile->locations[sample_frames(profile, samples[0])[i]].address);
    buffer_putc(out, '\n');
    for (size_t i = 0; i < count; i++) {
        append_labels(profile, samples[i], out);
        if (sentences_has_wait(profile, samples[i])) {
            buffer_puts(out, sentences_deadlock(profile, samples[i]) ? "# DEADLOCK: " : "# ");
            sentences_append_wait(profile, samples[i], out);
            buffer_putc(out, '\n');
        }
    }
    stack_text_write_frames(profile, samples[0], out);
    buffer_putc(out, '\n');
}

/* In the manner of Go's goroutine dump. Deadlocked threads come first, and then the deepest stacks,
 * which say the most. */
static int write_text(const struct profile *profile, bool grouped, struct buffer *out) {
    size_t count = profile->sample_count;
    _cleanup_(freep) size_t *order = calloc(count + 1, sizeof *order);
    if (!order)
        return -ENOMEM;
    int64_t total = 0;
    size_t deadlocked = sentences_list_deadlocked(profile, order);
    for (size_t i = 0, next = deadlocked; i < count; i++) {
        if (!sentences_deadlock(profile, i))
            order[next++] = i;
        total += sample_values(profile, i)[0];
    }
    if (grouped)
        qsort_r(order + deadlocked, count - deadlocked, sizeof *order, compare_stacks,
                (void *)profile);

    buffer_printf(out, "threads profile: total %" PRId64 "\n", total);
    for (size_t first = 0, end; first < count; first = end) {
        for (end = first + 1; grouped && first >= deadlocked && end < count; end++)
            if (compare_stacks(&order[first], &order[end], (void *)profile) != 0)
                break;
        append_group(profile, order + first, end - first, out);
    }
    for (size_t i = 0; i < profile->comment_count; i++) {
        buffer_puts(out, "# ");
        text_append_plain(out, profile_text(profile, profile->comments[i]));
        buffer_putc(out, '\n');
    }
    return buffer_status(out);
}

static int write_grouped(const struct profile *profile, struct error *error, struct buffer *out) {
    (void)error;
    return write_text(profile, true, out);
}

static int write_each(const struct profile *profile, struct error *error, struct buffer *out) {
    (void)error;
    return write_text(profile, false, out);
}

int route_profile_threads(struct request *request, struct response *response) {
    static const struct format texts[] = {{"text", ".txt", TYPE_TEXT, NULL, true, write_grouped},
                                          {"text", ".txt", TYPE_TEXT, NULL, true, write_each}};
    /* As in Go: debug=1 groups equal stacks, and debug=2 lists each thread. format=text is 1. */
    const char *format = params_get(&request->params, "format");
    uint64_t debug = format && streq(format, "text") ? 1 : 0;
    int r = params_get_number(&request->params, "debug", 0, 2, &response->error, &debug);
    struct delivery delivery = {collect, NULL, "threads",
                                .format = debug ? &texts[debug - 1] : NULL};
    return r ?: deliver(request, &delivery, response);
}
