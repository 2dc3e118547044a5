#include "lib/format/writer.h"

#include "base/text.h"

int output_status(const struct buffer *out, struct error *error) {
    if (out->size <= FORMAT_OUTPUT_LIMIT)
        return buffer_status(out);
    return error_set(error, -EFBIG,
                     "The profile takes more than %s in this format. Use pprof, or strip "
                     "some frames.",
                     text_bytes(FORMAT_OUTPUT_LIMIT, AMOUNT_WHOLE).text);
}

bool type_has_unit(const struct profile *profile, size_t type, const char *unit) {
    return type < profile->type_count &&
           streq(profile_text(profile, profile->types[type].unit), unit);
}

int64_t sample_period_ns(const struct profile *profile, size_t type) {
    bool timed = type_has_unit(profile, type, "nanoseconds") &&
                 profile->period_type.unit == profile->types[type].unit;
    return timed ? MAX(profile->period, 1) : 1;
}

int64_t count_samples(struct sample_counter *counter, int64_t value) {
    __int128 time = (__int128)value + counter->carry;
    __int128 half = (counter->period - 1) / 2;
    int64_t count = (int64_t)((time < 0 ? time - half : time + half) / counter->period);
    counter->carry = (int64_t)(time - (__int128)count * counter->period);
    int64_t most = INT64_MAX / counter->period;
    return count > most ? most : MAX(count, -most);
}
