/* SipHash-2-4, a keyed hash, of whole words. Here because the preload links no crypto library. */
#pragma once

#include <stddef.h>
#include <stdint.h>

uint64_t siphash(const uint64_t key[2], const uint64_t *words, size_t count);
