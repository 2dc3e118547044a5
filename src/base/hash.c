#include "base/hash.h"

#include <errno.h>

struct hash_slot {
    uint32_t hash;
    uint32_t entry; /* position + 1, or 0 for a free slot */
};

uint64_t hash_bytes(uint64_t seed, const void *data, size_t size) {
    const char *bytes = data;
    uint64_t hash = hash_mix(seed, size), word;
    for (; size >= sizeof word; bytes += sizeof word, size -= sizeof word) {
        memcpy(&word, bytes, sizeof word);
        hash = hash_mix(hash, word);
    }
    word = 0;
    if (size > 0)
        memcpy(&word, bytes, size);
    return hash_mix(hash, word);
}

void hash_index_done(struct hash_index *index) {
    free(index->slots);
    *index = (struct hash_index){0};
}

static void place(struct hash_slot *slots, size_t capacity, struct hash_slot slot) {
    size_t i = slot.hash & (capacity - 1);
    while (slots[i].entry != 0)
        i = (i + 1) & (capacity - 1);
    slots[i] = slot;
}

int hash_index_add(struct hash_index *index, uint64_t hash, uint32_t position) {
    if (index->count * 2 >= index->capacity) {
        size_t capacity = MAX(index->capacity * 2, 16);
        struct hash_slot *slots = calloc(capacity, sizeof *slots);
        if (!slots)
            return -ENOMEM;
        for (size_t i = 0; i < index->capacity; i++)
            if (index->slots[i].entry != 0)
                place(slots, capacity, index->slots[i]);
        free(index->slots);
        index->slots = slots;
        index->capacity = capacity;
    }
    place(index->slots, index->capacity, (struct hash_slot){(uint32_t)hash, position + 1});
    index->count++;
    return 0;
}

uint32_t hash_index_next(const struct hash_index *index, uint64_t hash, size_t *cursor) {
    while (*cursor < index->capacity) {
        struct hash_slot slot = index->slots[(hash + (*cursor)++) & (index->capacity - 1)];
        if (slot.entry == 0)
            break;
        if (slot.hash == (uint32_t)hash)
            return slot.entry - 1;
    }
    return HASH_NONE;
}
