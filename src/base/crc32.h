/* The CRC-32 of gzip and PNG, for code that cannot link zlib. Safe anywhere. */
#pragma once

#include "base/macro.h"

uint32_t crc32_of(const void *data, size_t size);
