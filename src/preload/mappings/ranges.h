/* Disjoint ranges of addresses, in order, in a fixed amount of static memory.
 *
 * One thread at a time, which may be in a signal handler. A fork may catch that thread at any
 * store, so the table is valid after each one, and a change that was cut short may be made again.
 */
#pragma once

#include "abi/sample.h"

#define RANGES_MAX 32767

struct owned_range {
    struct address_range range;
    uint64_t ticket;
    uint16_t stack;
};

/* Both return false if there was no room for a range, which is then left out. */

/* Takes the place of whatever was there. */
bool ranges_add(struct owned_range added);

/* Spares the ranges whose ticket is this one or later. */
bool ranges_remove(struct address_range range, uint64_t ticket);

/* The first ranges that end after the address. Returns how many. */
size_t ranges_copy(uintptr_t after, size_t capacity, struct owned_range *out);
