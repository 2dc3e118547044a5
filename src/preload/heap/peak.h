/* A heap dump from near the highest live total so far.
 *
 * The backtrace hook keeps a rough count of growth, and wakes the service thread only when the
 * total may have passed the last peak by a tenth. So dumps are as few as the logarithm of the
 * growth, and a program that does not allocate wakes nobody. */
#pragma once

#include "abi/heap.h"

/* wake is safe in the hook, and leads to peak_check(). */
void peak_init(void (*wake)(void));

/* In the hook. size is that of the allocation about to be made, or 0 if it is not known. */
void peak_note_sample(size_t size);

/* Inside malloc: by our own samples, the total has changed by this much. */
void peak_note_growth(int64_t growth);

/* The total may have changed unseen, so the next sample leads to a check. */
void peak_note_gap(void);

/* On the service thread, when woken and at the time that it last returned. */
int64_t peak_check(void);

/* The same count serves an alarm, which wakes the service thread once when the total may have grown
 * or shrunk by that much. The service thread. */
void peak_set_alarm(int64_t bytes);
bool peak_alarm_has_rung(void);

/* Our threads. */
int peak_get(struct heap_peak *copy);
void peak_reset(void);

void peak_after_fork(void);
