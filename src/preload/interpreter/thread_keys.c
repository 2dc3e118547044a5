#include "preload/interpreter/thread_keys.h"

#include "base/dynsym.h"

/* glibc describes a field to debuggers in this way. */
struct field_description {
    uint32_t bits, count, offset;
};

/* A thread has pointers to blocks, and each block has an entry for so many keys. */
static struct { size_t blocks_offset, keys_per_block, entry_size, value_offset; } layout;

void thread_keys_prepare(void) {
    const struct link_map *libc = dynsym_definer(dynsym_program(), "_thread_db_pthread_specific");
    const struct field_description *blocks = dynsym_address(libc, "_thread_db_pthread_specific");
    const struct field_description *entries =
        dynsym_address(libc, "_thread_db_pthread_key_data_level2_data");
    const struct field_description *value =
        dynsym_address(libc, "_thread_db_pthread_key_data_data");
    if (!blocks || !entries || !value)
        return;
    layout.blocks_offset = blocks->offset;
    layout.keys_per_block = entries->count;
    layout.entry_size = entries->bits / 8;
    layout.value_offset = value->offset;
}

/* A word of glibc's record of the thread. */
static uintptr_t thread_word(struct reading *reading, uintptr_t address) {
    return reading->memory.is_own_thread ? load_word((const uint8_t *)address)
                                         : memory_word(&reading->memory, address);
}

/* Not pthread_getspecific(), which can clear a value that the interrupted code is setting. */
uintptr_t thread_key_value(struct reading *reading, unsigned key) {
    if (layout.keys_per_block == 0)
        return 0;
    uintptr_t blocks = reading->thread + layout.blocks_offset;
    uintptr_t block = thread_word(reading, blocks + key / layout.keys_per_block * sizeof block);
    uintptr_t entry = block + key % layout.keys_per_block * layout.entry_size;
    if (block == 0)
        return 0;
    /* The first block is a part of the thread. The others are freed as it ends. */
    return key < layout.keys_per_block ? thread_word(reading, entry + layout.value_offset)
                                       : memory_word(&reading->memory, entry + layout.value_offset);
}
