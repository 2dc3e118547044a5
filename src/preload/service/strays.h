/* Threads that did not start through our pthread_create: libc's own, raw clones, and those of
 * constructors that ran before ours. Our threads, one at a time. */
#pragma once

/* Gives a slot to each that has none, and frees those of the ones that are gone. */
void strays_update(void);

/* Frees all their slots. */
void strays_release(void);
