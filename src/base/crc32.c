#include "base/crc32.h"

#define POLYNOMIAL UINT32_C(0xedb88320)

#define AFTER_BIT(value) ((value) >> 1 ^ ((value)&1) * POLYNOMIAL)
#define AFTER_NIBBLE(value) AFTER_BIT(AFTER_BIT(AFTER_BIT(AFTER_BIT(value))))
#define FOUR_FROM(first)                                                                           \
    AFTER_NIBBLE(first), AFTER_NIBBLE((first) + 1), AFTER_NIBBLE((first) + 2),                     \
        AFTER_NIBBLE((first) + 3)

uint32_t crc32_of(const void *data, size_t size) {
    static const uint32_t table[16] = {FOUR_FROM(0U), FOUR_FROM(4U), FOUR_FROM(8U), FOUR_FROM(12U)};
    const uint8_t *bytes = data;
    uint32_t crc = UINT32_MAX;
    for (size_t i = 0; i < size; i++) {
        crc ^= bytes[i];
        crc = crc >> 4 ^ table[crc & 15];
        crc = crc >> 4 ^ table[crc & 15];
    }
    return ~crc;
}
