/* Writes mzfg: a header, stacks of addresses, and the names of those addresses. */
#include <inttypes.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/text.h"
#include "lib/format/address_space.h"
#include "lib/format/flatten.h"
#include "lib/format/mzfg.h"
#include "lib/format/writer.h"

static bool has_key(const char *comment, const char *key) {
    const char *rest = startswith(comment, key);
    return rest && rest[0] == ':';
}

static bool has_comment(const struct profile *profile, const char *key) {
    for (size_t i = 0; i < profile->comment_count; i++)
        if (has_key(profile_text(profile, profile->comments[i]), key))
            return true;
    return false;
}

/* Whether a comment can stand as a line of the header without being taken for something else. */
static bool is_header_line(const char *comment) {
    bool starts_with_letter = (comment[0] | 0x20) >= 'a' && (comment[0] | 0x20) <= 'z';
    return starts_with_letter && strstr(comment, ": ") && !has_key(comment, MZFG_VERSION) &&
           !has_key(comment, MZFG_BYTES) && !has_key(comment, MZFG_TYPE) &&
           !has_key(comment, MZFG_COMMENT);
}

/* The header has the frequency to seven digits, and weights must be in the period that a reader
 * gets from those. Without a frequency, the period is 1. */
struct rate {
    char hz[32];
    int64_t period;
};

static struct rate rate_of(const struct profile *profile) {
    int64_t period = sample_period_ns(profile, profile_default_type(profile));
    struct rate rate;
    snprintf(rate.hz, sizeof rate.hz, "%.7g", NS_PER_S / (double)period);
    double hz = mzfg_positive(rate.hz);
    rate.period = hz > 0 ? mzfg_period(hz) : 1;
    return rate;
}

static int write_header(const struct profile *profile, const struct profile *flat,
                        const struct rate *rate, struct error *error, struct buffer *out) {
    buffer_puts(out, MZFG_VERSION ": 1\n");
    if (profile->duration_ns > 0 && !has_comment(profile, MZFG_SECONDS))
        buffer_printf(out, MZFG_SECONDS ": %.6g\n", (double)profile->duration_ns / NS_PER_S);
    if (rate->period > 1)
        buffer_printf(out, MZFG_HZ ": %s\n", rate->hz);
    if (type_has_unit(flat, 0, "bytes"))
        buffer_puts(out, MZFG_BYTES ": 1\n");
    buffer_puts(out, MZFG_TYPE ": ");
    text_append_plain(out, profile_text(flat, flat->types[0].type));
    buffer_putc(out, '/');
    text_append_plain(out, profile_text(flat, flat->types[0].unit));
    buffer_putc(out, '\n');

    int r = output_status(out, error);
    for (size_t i = 0; r == 0 && i < profile->comment_count; i++) {
        const char *comment = profile_text(profile, profile->comments[i]);
        /* The weights are in the period's units, so the frequency must be the period's. */
        if (type_has_unit(flat, 0, "nanoseconds") && has_key(comment, MZFG_HZ))
            continue;
        if (!is_header_line(comment))
            buffer_puts(out, MZFG_COMMENT ": ");
        text_append_plain(out, comment);
        buffer_putc(out, '\n');
        r = output_status(out, error);
    }
    return r;
}

static size_t count_negative(const struct profile *flat) {
    size_t count = 0;
    for (size_t i = 0; i < flat->sample_count; i++)
        if (*sample_values(flat, i) < 0)
            count++;
    return count;
}

/* Names go by address. A location that has none, or shares it with another, gets one made up. */
static int make_addresses_unique(struct profile *flat) {
    _cleanup_(hash_index_done) struct hash_index taken = {0};
    for (size_t i = 0; i < flat->location_count; i++) {
        struct location *location = &flat->locations[i];
        uint64_t hash = hash_mix(0, location->address);
        bool usable = location->address != 0 && !is_made_up_address(location->address);
        size_t cursor = 0;
        for (uint32_t j; usable && (j = hash_index_next(&taken, hash, &cursor)) != HASH_NONE;)
            usable = flat->locations[j].address != location->address;
        if (!usable)
            location->address = MADE_UP_START + i;
        else if (hash_index_add(&taken, hash, i) < 0)
            return -ENOMEM;
    }
    return 0;
}

static int write_stacks(const struct profile *flat, int64_t period, struct error *error,
                        struct buffer *out) {
    struct sample_counter counter = {period};
    int r = 0;
    for (size_t i = 0; r == 0 && i < flat->sample_count; i++) {
        int64_t value = *sample_values(flat, i);
        int64_t weight = value > 0 ? count_samples(&counter, value) : 0;
        if (weight <= 0)
            continue;
        for (size_t j = flat->samples[i].frame_count; j-- > 0;)
            buffer_printf(out, "0x%" PRIx64 ";",
                          flat->locations[sample_frames(flat, i)[j]].address);
        buffer_printf(out, " %" PRId64, weight);
        if (flat->samples[i].label_count > 0) {
            buffer_putc(out, ' ');
            text_append_plain(out, profile_text(flat, sample_labels(flat, i)->text));
        }
        buffer_putc(out, '\n');
        r = output_status(out, error);
    }
    return r;
}

static void append_name(struct buffer *out, const char *name) {
    /* A reader skips blanks after the address, and takes a semicolon there for a stack's. */
    if (name[0] == ' ')
        buffer_putc(out, '\\');
    for (size_t size; name[size = strcspn(name, "\\;")]; name += size + 1) {
        buffer_append(out, name, size);
        buffer_putc(out, '\\');
        buffer_putc(out, name[size]);
    }
    buffer_puts(out, name);
    buffer_putc(out, ';');
}

static int write_symbols(const struct profile *flat, struct error *error, struct buffer *out) {
    int r = 0;
    for (size_t i = 0; r == 0 && i < flat->location_count; i++) {
        if (flat->locations[i].line_count == 0)
            continue;
        buffer_printf(out, "0x%" PRIx64 " ", flat->locations[i].address);
        for (size_t j = flat->locations[i].line_count; r == 0 && j-- > 0;) {
            append_name(out, flat_name(flat, i, j));
            r = output_status(out, error);
        }
        buffer_putc(out, '\n');
    }
    return r;
}

int mzfg_write(const struct profile *profile, struct error *error, struct buffer *out) {
    _cleanup_(profile_freep) struct profile *flat = NULL;
    int r = profile_flatten(profile, (struct flatten_options){true, .keep_addresses = true}, &flat);
    /* Weights have no sign, so a difference shows its growth alone. What one address in a function
     * lost must first cancel what another gained. */
    if (r == 0 && count_negative(flat) > 0) {
        profile_free(TAKE_PTR(flat));
        r = profile_flatten(profile, (struct flatten_options){.keep_threads = true}, &flat);
    }
    if (r < 0 || make_addresses_unique(flat) < 0)
        return -ENOMEM;

    struct rate rate = rate_of(profile);
    r = write_header(profile, flat, &rate, error, out);
    if (r < 0)
        return r;
    if (count_negative(flat) > 0)
        buffer_printf(out, "Stacks that shrank, not shown: %zu\n", count_negative(flat));
    size_t end = out->size;
    buffer_putc(out, '\n');
    r = write_stacks(flat, rate.period, error, out);
    if (r == 0 && out->size > end + 1) {
        end = out->size;
        buffer_putc(out, '\n');
        r = write_symbols(flat, error, out);
    }
    /* No blank line at the end, where a section is empty. */
    if (out->size == end + 1)
        buffer_truncate(out, end);
    return r < 0 ? r : output_status(out, error);
}
