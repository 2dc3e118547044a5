#include "core/locks/labels.h"

#include <inttypes.h>
#include <stdio.h>

#include "lib/symbol/lookup.h"

#define LISTED_LOCKS_MAX 3

void label_text_add(struct label_text *labels, const char *key, const char *value) {
    size_t size = strlen(key) + 1 + strlen(value) + 1;
    if (size > sizeof labels->text - labels->size)
        return;
    stpcpy(stpcpy(labels->text + labels->size, key) + 1, value);
    labels->size += size;
}

void label_text_add_number(struct label_text *labels, const char *key, long value) {
    char text[24];
    snprintf(text, sizeof text, "%ld", value);
    label_text_add(labels, key, text);
}

void label_text_init(struct label_text *labels, const char *text, size_t size,
                     struct program_lock lock) {
    labels->size = 0;
    /* A label of the program's own with our key would pass for the lock. */
    for (const char *key = text, *value; key < text + size; key = value + strlen(value) + 1) {
        value = key + strlen(key) + 1;
        if (!streq(key, LABEL_LOCK))
            label_text_add(labels, key, value);
    }
    char name[24] = "GIL";
    if (lock.type == LOCK_TYPE_QUEUE)
        strcpy(name, "unknown");
    else if (lock.type != LOCK_TYPE_GIL)
        snprintf(name, sizeof name, "0x%" PRIxPTR, lock.address);
    label_text_add(labels, LABEL_LOCK, name);
}

/* The sample's label with the address of a lock, or NULL. */
static struct label *find_address(struct profile *profile, size_t sample, uint64_t *address) {
    struct label *labels = profile->labels + profile->samples[sample].first_label;
    for (size_t i = 0; i < profile->samples[sample].label_count; i++) {
        const char *digits = startswith(profile_text(profile, labels[i].text), "0x");
        if (digits && streq(profile_text(profile, labels[i].key), LABEL_LOCK)) {
            *address = strtoull(digits, NULL, 16);
            return &labels[i];
        }
    }
    return NULL;
}

static void rename_locks(struct profile *profile, const struct lookup *lookups, size_t count) {
    for (size_t sample = 0; sample < profile->sample_count; sample++) {
        uint64_t address;
        struct label *label = find_address(profile, sample, &address);
        const struct lookup *found = label ? &lookups[lookups_from(lookups, count, address)] : NULL;
        if (found && found->name.size > 0)
            label->text = profile_string(profile, found->name.data) ?: label->text;
    }
}

void lock_labels_name(struct builder *builder) {
    struct profile *profile = builder->profile;
    _cleanup_(freep) struct lookup *lookups = calloc(profile->sample_count + 1, sizeof *lookups);
    if (!lookups || profile_status(profile) < 0) {
        builder->failed = true;
        return;
    }
    size_t count = 0;
    for (size_t sample = 0; sample < profile->sample_count; sample++)
        count += find_address(profile, sample, &lookups[count].address) != NULL;

    const struct objects *objects = &builder->objects;
    builder->failed |= lookup_symbols(objects->modules, objects->module_count, lookups, count) < 0;
    for (size_t i = 0; i < count; i++) {
        if (lookups[i].offset != 0)
            buffer_printf(&lookups[i].name, "+0x%" PRIx64, lookups[i].offset);
        builder->failed |= buffer_status(&lookups[i].name) < 0;
    }
    rename_locks(profile, lookups, count);
    for (size_t i = 0; i < count; i++)
        buffer_done(&lookups[i].name);
}

void lock_labels_summarize(struct builder *builder) {
    struct profile *profile = builder->profile;
    size_t name_count = profile->string_count, type = profile_default_type(profile);
    _cleanup_(freep) double *delays = calloc(name_count, sizeof *delays);
    builder->failed |= !delays;
    if (!delays || profile_status(profile) < 0)
        return;
    for (size_t i = 0; i < profile->sample_count; i++)
        for (size_t j = 0; j < profile->samples[i].label_count; j++) {
            const struct label *label = &sample_labels(profile, i)[j];
            if (streq(profile_text(profile, label->key), LABEL_LOCK))
                delays[label->text] += (double)sample_values(profile, i)[type];
        }

    _cleanup_(buffer_done) struct buffer list = {0};
    for (size_t listed = 0; listed < LISTED_LOCKS_MAX; listed++) {
        size_t most = 0;
        for (size_t i = 1; i < name_count; i++)
            most = delays[i] > delays[most] ? i : most;
        if (delays[most] <= 0)
            break;
        buffer_printf(&list, "%s%s (%.0f%%)", listed > 0 ? ", " : "", profile_text(profile, most),
                      100 * delays[most] / profile_weight(profile));
        delays[most] = 0;
    }
    builder->failed |= buffer_status(&list) < 0;
    if (list.size > 0)
        profile_comment(profile, COMMENT_LOCKS ": %s", buffer_text(&list));
}
