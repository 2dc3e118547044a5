#include "preload/interpreter/table.h"

#include <stdatomic.h>

#include "base/hash.h"
#include "base/pages.h"
#include "base/sys.h"

#define BUCKETS 16384

/* Folds start at the root, so that stacks with the same callers share them. */
#define FOLD_FRAMES 16

/* Stacks must not take the room of names. */
#define FOLD_WORDS_MAX (INTERPRETER_TABLE_WORDS / 2)

static struct interpreter_table *table;
static _Atomic uint32_t *buckets; /* the newest record of each, or 0 */
static atomic_uint writers;       /* who may have claimed words that they have yet to fill */

struct interpreter_table *table_open(void) {
    if (table)
        return table;
    size_t index_size = BUCKETS * sizeof *buckets;
    char *pages = pages_map(index_size + INTERPRETER_TABLE_SIZE);
    if (!pages)
        return NULL;
    buckets = (_Atomic uint32_t *)pages;
    table = (struct interpreter_table *)(pages + index_size);
    table->word_count = FIRST_RECORD;
    return table;
}

static struct interpreter_record *record_at(uint32_t word) {
    return (struct interpreter_record *)&table->words[word];
}

static uint32_t find(uint32_t word, const void *content, size_t size) {
    while (word != 0 &&
           (record_at(word)->size != size || memcmp(record_at(word)->content, content, size) != 0))
        word = record_at(word)->next;
    return word;
}

/* The first of so many new words, or 0. */
static uint32_t claim(size_t count, size_t limit) {
    uint64_t first = table->word_count;
    do {
        if (first + count > limit)
            return 0;
    } while (!atomic_compare_exchange_weak(&table->word_count, &first, first + count));
    return first;
}

/* A record that no bucket leads to yet, or 0. */
static uint32_t add_record(const void *content, size_t size, size_t limit) {
    writers++;
    uint32_t word = claim(1 + howmany(size, sizeof(uint64_t)), limit);
    if (word != 0) {
        record_at(word)->size = size;
        memcpy(record_at(word)->content, content, size);
    }
    writers--;
    return word;
}

uint64_t table_whole_words(void) {
    uint64_t count = table->word_count;
    return writers == 0 ? count : 0;
}

void table_after_fork(void) {
    writers = 0;
}

/* The record with this content, or 0 if a new one would take the table past the limit. */
static uint32_t intern(const void *content, size_t size, size_t limit) {
    _Atomic uint32_t *bucket = &buckets[hash_bytes(0, content, size) % BUCKETS];
    uint32_t newest = *bucket, added = 0;
    for (;;) {
        uint32_t known = find(newest, content, size);
        if (known != 0)
            return known;
        added = added ?: add_record(content, size, limit);
        if (added == 0)
            return 0;
        record_at(added)->next = newest;
        if (atomic_compare_exchange_strong(bucket, &newest, added))
            return added;
    }
}

uint32_t table_add_function(const struct interpreted_function *function, size_t size) {
    return intern(function, size, INTERPRETER_TABLE_WORDS) ?: FUNCTION_UNNAMED;
}

size_t table_fold(uint64_t *frames, size_t count, size_t capacity) {
    while (count > capacity) {
        size_t kept = count - MIN(count, FOLD_FRAMES);
        uint32_t record = intern(frames + kept, (count - kept) * sizeof *frames, FOLD_WORDS_MAX);
        if (record == 0) {
            frames[capacity - 1] = MARKER_FRAME(MARKER_CUT);
            return capacity;
        }
        frames[kept] = (uint64_t)TAG_FOLDED << ADDRESS_BITS | record;
        count = kept + 1;
    }
    return count;
}
