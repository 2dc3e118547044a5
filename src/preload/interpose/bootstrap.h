/* The first thing that the library does. */
#pragma once

/* Reads the settings and chooses the allocator, at the first allocation or in the constructor,
 * whichever comes first. Later calls do nothing. */
void bootstrap(void);
