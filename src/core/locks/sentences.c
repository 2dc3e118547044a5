#include "core/locks/sentences.h"

#include <inttypes.h>

#include "base/text.h"
#include "core/locks/labels.h"

#define MEMBERS_NAMED 4

static const struct label *find_label(const struct profile *profile, size_t sample,
                                      const char *key) {
    const struct label *labels = sample_labels(profile, sample);
    /* From the end, since ours follow the program's own. */
    for (size_t i = profile->samples[sample].label_count; i-- > 0;)
        if (streq(profile_text(profile, labels[i].key), key))
            return &labels[i];
    return NULL;
}

static const char *text_of(const struct profile *profile, size_t sample, const char *key) {
    const struct label *label = find_label(profile, sample, key);
    return label ? profile_text(profile, label->text) : "";
}

static int64_t number_of(const struct profile *profile, size_t sample, const char *key) {
    const struct label *label = find_label(profile, sample, key);
    if (!label)
        return 0;
    return label->text ? strtoll(profile_text(profile, label->text), NULL, 10) : label->number;
}

bool sentences_has_wait(const struct profile *profile, size_t sample) {
    return find_label(profile, sample, LABEL_WAIT) != NULL;
}

unsigned long sentences_deadlock(const struct profile *profile, size_t sample) {
    return find_label(profile, sample, LABEL_HOLDER) ? number_of(profile, sample, LABEL_DEADLOCK)
                                                     : 0;
}

static void append_thread(const struct profile *profile, int64_t tid, struct buffer *out) {
    buffer_printf(out, "thread %" PRId64, tid);
    for (size_t sample = 0; sample < profile->sample_count; sample++) {
        const char *name =
            number_of(profile, sample, "tid") == tid ? text_of(profile, sample, "thread") : "";
        if (!name[0])
            continue;
        buffer_puts(out, " (");
        text_append_plain(out, name);
        buffer_putc(out, ')');
        return;
    }
}

void sentences_append_wait(const struct profile *profile, size_t sample, struct buffer *out) {
    int64_t tid = number_of(profile, sample, "tid"),
            holder = number_of(profile, sample, LABEL_HOLDER);
    const char *holder_is = text_of(profile, sample, LABEL_HOLDER_IS);
    if (tid != 0)
        append_thread(profile, tid, out);
    else
        buffer_puts(out, "a thread");
    buffer_puts(out, streq(text_of(profile, sample, LABEL_WAIT), "timed")
                         ? " waits, with a time limit, for lock "
                         : " waits for lock ");
    text_append_plain(out, text_of(profile, sample, LABEL_LOCK));
    if (holder == 0) {
        buffer_puts(out, ", whose holder is not known");
        return;
    }
    buffer_puts(out, ", held by ");
    if (!holder_is[0]) {
        append_thread(profile, holder, out);
        return;
    }
    buffer_printf(out, "thread %" PRId64 ", which ", holder);
    if (streq(holder_is, HOLDER_ENDED))
        buffer_puts(out, "has ended");
    else if (streq(holder_is, HOLDER_ELSEWHERE))
        buffer_puts(out, "is " HOLDER_ELSEWHERE);
    else
        buffer_puts(out, "has ended, unless it is in another pid namespace");
}

static int compare_deadlocks(const void *a, const void *b, void *profile) {
    size_t left = *(const size_t *)a, right = *(const size_t *)b;
    int64_t order = number_of(profile, left, "pid") - number_of(profile, right, "pid");
    if (order == 0)
        order =
            number_of(profile, left, LABEL_DEADLOCK) - number_of(profile, right, LABEL_DEADLOCK);
    return (order > 0) - (order < 0);
}

size_t sentences_list_deadlocked(const struct profile *profile, size_t *samples) {
    size_t count = 0;
    for (size_t sample = 0; sample < profile->sample_count; sample++)
        if (sentences_deadlock(profile, sample) != 0)
            samples[count++] = sample;
    qsort_r(samples, count, sizeof *samples, compare_deadlocks, (void *)profile);
    return count;
}

/* Returns how many members it has. */
static size_t append_deadlock(const struct profile *profile, unsigned long deadlock,
                              struct buffer *out) {
    size_t members = 0;
    for (size_t sample = 0; sample < profile->sample_count; sample++) {
        if (sentences_deadlock(profile, sample) != deadlock || ++members > MEMBERS_NAMED)
            continue;
        buffer_puts(out, members > 1 ? "; " : "");
        sentences_append_wait(profile, sample, out);
    }
    if (members > MEMBERS_NAMED)
        buffer_printf(out, "; and %zu more", members - MEMBERS_NAMED);
    return members;
}

void sentences_warn_of_deadlocks(struct profile *profile) {
    for (unsigned long deadlock = 1; profile_status(profile) == 0; deadlock++) {
        _cleanup_(buffer_done) struct buffer text = {0};
        if (append_deadlock(profile, deadlock, &text) == 0)
            return;
        profile_comment(profile, DEADLOCK_WARNING "%s", buffer_text(&text));
    }
}
