#include "core/collect/store.h"

#include "base/hash.h"
#include "base/lock.h"

#define BUCKETS_MIN 256

static struct {
    struct lock lock;
    struct stored **buckets;
    size_t bucket_count; /* a power of two, or 0 while the store is empty */
    size_t count;
} store;

void store_init(void) {
    memset(&store, 0, sizeof store);
}

static struct stored **bucket_of(uint32_t hash) {
    return &store.buckets[hash & (store.bucket_count - 1)];
}

static void link_in(struct stored *item) {
    item->next = *bucket_of(item->hash);
    *bucket_of(item->hash) = item;
}

/* If there is no memory for more buckets, their chains just get longer. */
static void add_buckets(void) {
    size_t old_count = store.bucket_count, count = MAX(2 * old_count, BUCKETS_MIN);
    struct stored **old = store.buckets, **buckets = calloc(count, sizeof *buckets);
    if (!buckets)
        return;
    store.buckets = buckets;
    store.bucket_count = count;
    for (size_t i = 0; i < old_count; i++)
        for (struct stored *item = old[i], *next; item; item = next) {
            next = item->next;
            link_in(item);
        }
    free(old);
}

static void *intern(const void *content, size_t size) {
    uint32_t hash = hash_bytes(0, content, size);
    HOLD(&store.lock);
    if (store.count >= store.bucket_count)
        add_buckets();
    if (store.bucket_count == 0)
        return NULL;
    for (struct stored *item = *bucket_of(hash); item; item = item->next)
        if (item->hash == hash && item->size == size && memcmp(item + 1, content, size) == 0) {
            item->references++;
            return item;
        }

    struct stored *item = malloc(sizeof *item + size);
    if (!item)
        return NULL;
    *item = (struct stored){.references = 1, .hash = hash, .size = size};
    memcpy(item + 1, content, size);
    link_in(item);
    store.count++;
    return item;
}

static void *add_reference(void *stored) {
    struct stored *item = stored;
    if (!item)
        return NULL;
    HOLD(&store.lock);
    item->references++;
    return item;
}

static void drop_reference(void *stored) {
    struct stored *item = stored;
    if (!item)
        return;
    HOLD(&store.lock);
    if (--item->references > 0)
        return;
    struct stored **link = bucket_of(item->hash);
    while (*link != item)
        link = &(*link)->next;
    *link = item->next;
    free(item);
    if (--store.count == 0) {
        free(TAKE_PTR(store.buckets));
        store.bucket_count = 0;
    }
}

struct stack *stack_intern(const uint64_t *frames, size_t count) {
    return intern(frames, count * sizeof *frames);
}

struct stack *stack_of_marker(enum marker marker) {
    return stack_intern(&(uint64_t){MARKER_FRAME(marker)}, 1);
}

struct labels *labels_intern(const char *text, size_t size) {
    return intern(text, size);
}

struct stack *stack_ref(struct stack *stack) {
    return add_reference(stack);
}

void stack_unref(struct stack *stack) {
    drop_reference(stack);
}

struct labels *labels_ref(struct labels *labels) {
    return add_reference(labels);
}

void labels_unref(struct labels *labels) {
    drop_reference(labels);
}

size_t store_count(void) {
    HOLD(&store.lock);
    return store.count;
}
