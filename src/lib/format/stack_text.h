/* The text in which Go and gperftools give a stack: its addresses after an "@". Go follows it with
 * a line for each frame: "#", the address, the function, and file:line, with tabs between. Our
 * threads. */
#pragma once

#include "lib/format/reader.h"

/* Return addresses, leaf first. Zeroed at first; free `items`. */
struct addresses {
    uint64_t *items;
    size_t count, capacity;
};

/* Replaces the list with the addresses in the text. */
int stack_text_scan(struct reader *reader, struct span text, struct addresses *addresses);

/* Makes the stack in hand: from the lines for its frames, if those come next in the input, and
 * otherwise from the addresses. */
int stack_text_push(struct reader *reader, const uint64_t *addresses, size_t count);

/* Both of the above, for the addresses in the text. */
int stack_text_read(struct reader *reader, struct span text);

/* Whether the line ends the stacks, so that the process's maps follow. */
bool is_maps_heading(struct span line);

/* Appends the line for each frame of a sample. */
void stack_text_write_frames(const struct profile *profile, size_t sample, struct buffer *out);
