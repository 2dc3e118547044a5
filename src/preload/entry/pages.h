/* Writing to the parts of a loaded object that the loader has made read-only. Safe anywhere. */
#pragma once

#include <link.h>
#include <stdbool.h>

struct pages {
    uintptr_t start, end;
    int protection; /* as the loader left it */
};

/* The object's first segment of this type: PT_LOAD or PT_GNU_RELRO. Empty if there is none. */
struct pages pages_of(uintptr_t bias, const Elf64_Phdr *segments, size_t count, uint32_t type);
struct pages pages_of_self(uint32_t type);

/* Gives them their own protection and this much more. False if the system refuses. */
bool pages_protect(const struct pages *pages, int more);
