/* Growing bytes. Our threads.
 *
 * A failed append is remembered and makes later ones do nothing, so a writer appends freely and
 * asks buffer_status() once. A zeroed buffer is empty. Once data is not NULL, a NUL follows it. */
#pragma once

#include "base/macro.h"

struct buffer {
    char *data;
    size_t size;
    size_t capacity;
    bool failed;
};

void buffer_done(struct buffer *buffer);

/* 0, or -ENOMEM if any append failed. */
int buffer_status(const struct buffer *buffer);

/* Room for `size` more bytes, or NULL. buffer_commit() then says how many were written. */
char *buffer_reserve(struct buffer *buffer, size_t size);
void buffer_commit(struct buffer *buffer, size_t size);
void buffer_truncate(struct buffer *buffer, size_t size);

void buffer_append(struct buffer *buffer, const void *data, size_t size);
void buffer_puts(struct buffer *buffer, const char *text);
void buffer_putc(struct buffer *buffer, char c);
_printf_(2, 3) void buffer_printf(struct buffer *buffer, const char *format, ...);

static inline const char *buffer_text(const struct buffer *buffer) {
    return buffer->data ? buffer->data : "";
}
