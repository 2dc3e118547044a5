/* speedscope's JSON: a "sampled" profile for each thread, in the order of time where that is known.
 * The schema is https://www.speedscope.app/file-format-schema.json. */
#include <inttypes.h>
#include <stdio.h>

#include "base/json_writer.h"
#include "lib/format/flatten.h"
#include "lib/format/writer.h"

/* Sorts last. */
#define TIME_UNKNOWN INT64_MAX

/* What a sample's labels say of its thread; 0 where they say nothing. */
struct thread {
    int64_t pid, tid;
    uint32_t name; /* a string of the profile */
};

/* A moment of a sample, or all of a sample that has none. */
struct step {
    struct thread thread;
    int64_t time_ns, weight;
    uint32_t stack; /* a sample of the flat profile */
};

struct exporter {
    const struct profile *profile;
    struct profile *flat;
    size_t type;
    struct step *steps;
    size_t step_count;
    struct json_writer json;
    struct error *error;
};

static void exporter_done(struct exporter *exporter) {
    profile_free(exporter->flat);
    free(exporter->steps);
}

static struct thread thread_of(const struct profile *profile, size_t sample) {
    struct thread thread = {0};
    for (size_t i = 0; i < profile->samples[sample].label_count; i++) {
        const struct label *label = &sample_labels(profile, sample)[i];
        const char *key = profile_text(profile, label->key);
        if (streq(key, "pid"))
            thread.pid = label->number;
        else if (streq(key, "tid"))
            thread.tid = label->number;
        else if (streq(key, "thread"))
            thread.name = label->text;
    }
    return thread;
}

static int compare_numbers(int64_t a, int64_t b) {
    return (a > b) - (a < b);
}

/* A thread may change its name, so names tell threads apart only where there are no ids. */
static int compare_threads(const struct thread *a, const struct thread *b) {
    int order = compare_numbers(a->pid, b->pid) ?: compare_numbers(a->tid, b->tid);
    return order == 0 && a->tid == 0 ? compare_numbers(a->name, b->name) : order;
}

static int compare_steps(const void *left, const void *right) {
    const struct step *a = left, *b = right;
    return compare_threads(&a->thread, &b->thread)
               ?: compare_numbers(a->time_ns, b->time_ns)
               ?: compare_numbers(a->stack, b->stack);
}

/* Divides the sample's value among its moments, so that the parts add up to it exactly. */
static void add_steps(struct exporter *exporter, size_t sample, uint32_t stack) {
    const struct profile *profile = exporter->profile;
    int64_t value = sample_values(profile, sample)[exporter->type];
    struct step step = {thread_of(profile, sample), TIME_UNKNOWN, value, stack};
    int64_t all_weights = 0, weights_so_far = 0, given = 0;
    FOREACH_MOMENT(moment, profile, sample) {
        all_weights = add_saturated(all_weights, moment->weight);
    }
    if (all_weights <= 0) {
        exporter->steps[exporter->step_count++] = step;
        return;
    }
    FOREACH_MOMENT(moment, profile, sample) {
        weights_so_far = add_saturated(weights_so_far, moment->weight);
        step.time_ns = moment->time_ns;
        step.weight = (int64_t)((__int128)value * weights_so_far / all_weights) - given;
        given += step.weight;
        if (step.weight > 0)
            exporter->steps[exporter->step_count++] = step;
    }
}

static int list_steps(struct exporter *exporter) {
    const struct profile *profile = exporter->profile;
    _cleanup_(freep) uint32_t *stacks = calloc(profile->sample_count + 1, sizeof *stacks);
    exporter->steps =
        calloc(profile->sample_count + profile->moment_count + 1, sizeof *exporter->steps);
    if (!stacks || !exporter->steps)
        return -ENOMEM;
    struct flatten_options options = {.positions = stacks, .python = PYTHON_BY_FILE};
    int r = profile_flatten(profile, options, &exporter->flat);
    if (r < 0)
        return r;

    for (size_t i = 0; profile->type_count > 0 && i < profile->sample_count; i++) {
        int64_t value = sample_values(profile, i)[exporter->type];
        if (value < 0)
            return error_set(exporter->error, -EINVAL,
                             "The profile has negative values, which speedscope cannot show. "
                             "Use html, svg or pprof.");
        if (value > 0)
            add_steps(exporter, i, stacks[i]);
    }
    qsort(exporter->steps, exporter->step_count, sizeof *exporter->steps, compare_steps);
    return 0;
}

static const char *unit_name(const struct exporter *exporter) {
    static const char *const known[] = {"nanoseconds", "microseconds", "milliseconds", "seconds",
                                        "bytes"};
    for (size_t i = 0; i < ELEMENTSOF(known); i++)
        if (type_has_unit(exporter->profile, exporter->type, known[i]))
            return known[i];
    return "none";
}

static int64_t total_weight(const struct step *steps, size_t count) {
    int64_t total = 0;
    for (size_t i = 0; i < count; i++)
        total = add_saturated(total, steps[i].weight);
    return total;
}

static void write_thread_name(struct exporter *exporter, const struct thread *thread) {
    char name[256], tid[32] = "", pid[32] = "";
    const char *unnamed = thread->tid != 0 ? "Thread" : "Any thread";
    if (thread->tid != 0)
        snprintf(tid, sizeof tid, ", tid %" PRId64, thread->tid);
    if (thread->pid != 0)
        snprintf(pid, sizeof pid, ", pid %" PRId64, thread->pid);
    snprintf(name, sizeof name, "%.128s%s%s",
             thread->name != 0 ? profile_text(exporter->profile, thread->name) : unnamed, tid, pid);
    json_write_text(&exporter->json, "name", name);
}

static int write_thread(struct exporter *exporter, const struct step *steps, size_t count) {
    struct json_writer *json = &exporter->json;
    const struct profile *flat = exporter->flat;
    json_begin_object(json, NULL);
    json_write_text(json, "type", "sampled");
    write_thread_name(exporter, count > 0 ? &steps[count - 1].thread : &(struct thread){0});
    json_write_text(json, "unit", unit_name(exporter));
    json_write_number(json, "startValue", 0);
    json_write_number(json, "endValue", total_weight(steps, count));

    int r = 0;
    json_begin_array(json, "samples");
    for (size_t i = 0; r == 0 && i < count; i++) {
        json_begin_array(json, NULL);
        for (size_t j = flat->samples[steps[i].stack].frame_count; j-- > 0;)
            json_write_number(json, NULL, sample_frames(flat, steps[i].stack)[j]);
        json_end_array(json);
        r = output_status(json->out, exporter->error);
    }
    json_end_array(json);

    json_begin_array(json, "weights");
    for (size_t i = 0; i < count; i++)
        json_write_number(json, NULL, steps[i].weight);
    json_end_array(json);
    json_end_object(json);
    return r;
}

/* speedscope opens on the heaviest thread. It needs one, even if that is empty. */
static int write_threads(struct exporter *exporter) {
    const struct step *steps = exporter->steps;
    size_t start = 0, written = 0, heaviest = 0;
    int64_t greatest_weight = 0;
    int r = 0;
    json_begin_array(&exporter->json, "profiles");
    do {
        size_t end = start;
        while (end < exporter->step_count &&
               compare_threads(&steps[start].thread, &steps[end].thread) == 0)
            end++;
        int64_t weight = total_weight(steps + start, end - start);
        if (weight > greatest_weight) {
            greatest_weight = weight;
            heaviest = written;
        }
        r = write_thread(exporter, steps + start, end - start);
        written++;
        start = end;
    } while (r == 0 && start < exporter->step_count);
    json_end_array(&exporter->json);
    json_write_number(&exporter->json, "activeProfileIndex", heaviest);
    return r;
}

/* Each function has one location in the flat profile, so a frame's number is its location's. */
static int write_frames(struct exporter *exporter) {
    struct json_writer *json = &exporter->json;
    int r = 0;
    json_begin_object(json, "shared");
    json_begin_array(json, "frames");
    for (size_t i = 0; r == 0 && i < exporter->flat->location_count; i++) {
        json_begin_object(json, NULL);
        json_write_text(json, "name", flat_name(exporter->flat, i, 0));
        if (flat_file(exporter->flat, i)[0])
            json_write_text(json, "file", flat_file(exporter->flat, i));
        json_end_object(json);
        r = output_status(json->out, exporter->error);
    }
    json_end_array(json);
    json_end_object(json);
    return r;
}

int speedscope_write(const struct profile *profile, struct error *error, struct buffer *out) {
    _cleanup_(exporter_done) struct exporter exporter = {
        .profile = profile,
        .type = profile_default_type(profile),
        .json = {.out = out, .outer_comma = ",\n"},
        .error = error,
    };
    int r = list_steps(&exporter);
    if (r < 0)
        return r;

    struct json_writer *json = &exporter.json;
    json_begin_object(json, NULL);
    json_write_text(json, "$schema", "https://www.speedscope.app/file-format-schema.json");
    json_write_text(json, "exporter", "profhttp");
    if (profile->mapping_count > 0)
        json_write_text(json, "name", basename(profile_text(profile, profile->mappings[0].path)));
    r = write_frames(&exporter) ?: write_threads(&exporter);
    json_end_object(json);
    buffer_putc(out, '\n');
    return r ?: output_status(out, error);
}
