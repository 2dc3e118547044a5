/* Reads an evidence file as it is, and again with its checksums made right, so that mutations reach
 * the records' contents. What is accepted becomes every profile, and the page. */
#include "base/crc32.h"
#include "fuzz.h"
#include "lib/evidence/page.h"
#include "lib/evidence/profiles.h"
#include "lib/format/format.h"

static void check_profile(int r, struct error *error, struct profile **made) {
    _cleanup_(profile_freep) struct profile *profile = TAKE_PTR(*made);
    _cleanup_(buffer_done) struct buffer bytes = {0};
    const struct format *format;
    REQUIRE(format_by_name("top", error, &format) == 0);
    if (r == 0)
        r = format->write(profile, error, &bytes);
    REQUIRE(r == 0 || error->message[0]);
}

static void read_all(const char *data, size_t size) {
    _cleanup_(evidence_done) struct evidence evidence = {0};
    _cleanup_(buffer_done) struct buffer page = {0};
    struct profile *profile = NULL;
    struct error error = {0};
    if (evidence_read(data, size, &error, &evidence) < 0) {
        REQUIRE(error.message[0]);
        return;
    }
    if (evidence.left_cleanly)
        return;
    REQUIRE(evidence_page_write(&evidence, NULL, 0, &error, &page) == 0);
    check_profile(evidence_heap_profile(&evidence, &error, &profile), &error, &profile);
    for (size_t part = 0; part < HISTORY_PART_COUNT; part++) {
        error = (struct error){0};
        check_profile(evidence_history_profile(&evidence, part, &error, &profile), &error,
                      &profile);
    }
}

static void mend_checksums(char *data, size_t size) {
    struct evidence_record head;
    for (size_t at = sizeof(struct evidence_header); at + sizeof head <= size;) {
        memcpy(&head, data + at, sizeof head);
        size_t whole = sizeof head + head.size;
        if (whole > size - at)
            return;
        head.checksum = crc32_of(data + at + EVIDENCE_CHECKED_FROM, whole - EVIDENCE_CHECKED_FROM);
        memcpy(data + at, &head, sizeof head);
        at += roundup(whole, EVIDENCE_ALIGNMENT);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    read_all((const char *)data, size);
    if (size == 0)
        return 0;
    _cleanup_(freep) char *mended = memcpy(malloc(size), data, size);
    mend_checksums(mended, size);
    read_all(mended, size);
    return 0;
}
