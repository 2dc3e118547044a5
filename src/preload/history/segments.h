/* The history's events, in a bounded pool of segments. abi/history.h has their layout. */
#pragma once

#include "abi/history.h"

struct history_entry {
    enum history_part part;
    int64_t time_ns, amount;
    float count;
    const struct history_thread *thread;
    const uint64_t *frames;
    size_t frame_count;
    bool is_cut;
};

/* wake is safe in a signal handler, and leads to the two functions for the service thread. */
void history_init(void (*wake)(void));
void history_after_fork(void);

/* Any number of threads, in signal handlers and inside malloc too: no lock, no allocation, and
 * errno is kept. What there is no room for is added later, as [lost]. */
void history_add(const struct history_entry *entry);

/* Makes the service thread look again, as an addition does. Safe anywhere. */
void history_note_activity(void);

/* The service thread. */

/* Whether anything was added since that was last taken. After taking gave false, the next addition
 * wakes the thread. */
bool history_has_activity(void);
bool history_take_activity(void);

/* Drops the segments that ended before that time, and old ones while too few are free. */
void history_make_room(int64_t now, int64_t expired_before);

/* Our threads. */

/* Up to when events of the part were dropped to make room; 0 if none were. */
int64_t history_dropped_until(enum history_part part);

/* Keeps a segment, numbered from 0 to below HISTORY_SEGMENTS_MAX, from being dropped until it is
 * unpinned. False, with nothing to unpin, if that number is not in use. */
bool history_pin(size_t number, struct history_segment *segment);
void history_unpin(size_t number);

/* Whether the caller's pin is the only one, so that all that history_pin() gave it is written. */
bool history_has_one_pin(size_t number);
