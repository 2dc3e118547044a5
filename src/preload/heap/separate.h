/* A separate heap for our threads, beside an allocator that we do not know.
 *
 * A program with one thread may have an allocator with no locks, or with locks that fork does not
 * take, as a sanitizer's. Our threads would corrupt the first, and leave the second locked in a
 * child. So they allocate from the built-in jemalloc, which is otherwise idle in such a process,
 * also where libc or the loader does it for them. Any thread may free those blocks. */
#pragma once

/* Inside the first allocation, after allocator_choose(). Does nothing for a known allocator. */
void separate_heap_prepare(void);

/* In the constructor, before any thread of ours starts. If the calls cannot all be led through
 * here, our threads go on to use the program's allocator. */
void separate_heap_start(void);

/* First of all on each thread of ours. */
void separate_heap_enter(void);

/* Returns its free pages to the system. Our threads. */
void separate_heap_release(void);
