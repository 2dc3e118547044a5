/* One page, which needs nothing else, with all that a dead process left. */
#pragma once

#include "lib/evidence/evidence.h"
#include "lib/profile/profile.h"

struct page_section {
    const char *title;
    struct profile *profile; /* named; or NULL, */
    struct error absence;    /* and why */
};

int evidence_page_write(const struct evidence *evidence, const struct page_section *sections,
                        size_t section_count, struct error *error, struct buffer *out);
