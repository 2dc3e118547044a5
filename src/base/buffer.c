#include "base/buffer.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/array.h"

void buffer_done(struct buffer *buffer) {
    free(buffer->data);
    *buffer = (struct buffer){0};
}

int buffer_status(const struct buffer *buffer) {
    return buffer->failed ? -ENOMEM : 0;
}

char *buffer_reserve(struct buffer *buffer, size_t size) {
    if (buffer->failed || size >= SIZE_MAX / 2 - buffer->size ||
        ARRAY_RESERVE(buffer->data, buffer->capacity, buffer->size + size + 1) < 0) {
        buffer->failed = true;
        return NULL;
    }
    buffer->data[buffer->size] = '\0';
    return buffer->data + buffer->size;
}

void buffer_commit(struct buffer *buffer, size_t size) {
    buffer->size += size;
    buffer->data[buffer->size] = '\0';
}

void buffer_truncate(struct buffer *buffer, size_t size) {
    if (size < buffer->size) {
        buffer->size = size;
        buffer->data[size] = '\0';
    }
}

void buffer_append(struct buffer *buffer, const void *data, size_t size) {
    char *end = buffer_reserve(buffer, size);
    if (end && size > 0) {
        memcpy(end, data, size);
        buffer_commit(buffer, size);
    }
}

void buffer_puts(struct buffer *buffer, const char *text) {
    buffer_append(buffer, text, strlen(text));
}

void buffer_putc(struct buffer *buffer, char c) {
    buffer_append(buffer, &c, 1);
}

void buffer_printf(struct buffer *buffer, const char *format, ...) {
    for (size_t room = 128;;) {
        char *end = buffer_reserve(buffer, room);
        if (!end)
            return;
        va_list arguments;
        va_start(arguments, format);
        int size = vsnprintf(end, room + 1, format, arguments);
        va_end(arguments);
        if (size < 0) {
            buffer->failed = true;
            return;
        }
        if ((size_t)size <= room) {
            buffer_commit(buffer, size);
            return;
        }
        room = size;
    }
}
