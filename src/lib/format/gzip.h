/* The gzip container, in memory. Our threads. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

bool is_gzip(const void *data, size_t size);

/* Both append to out, and take less than 4 GiB. */
int gzip_deflate(const void *data, size_t size, struct buffer *out);
int gzip_inflate(const void *data, size_t size, size_t limit, struct error *error,
                 struct buffer *out);
