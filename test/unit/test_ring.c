#include "parallel.h"

#include "preload/sampler/ring.h"

#define RING_SIZE 4096
#define ENTRIES_PER_WRITER 20000

static struct ring ring;
static int64_t next_weight[THREAD_COUNT]; /* of each writer's next entry to be read */
static size_t visited, damaged;

static int empty_ring(void **state) {
    (void)state;
    free(ring.data);
    ring = (struct ring){.data = calloc(1, RING_SIZE), .size = RING_SIZE};
    memset(next_weight, 0, sizeof next_weight);
    visited = damaged = 0;
    return 0;
}

static size_t size_of(size_t frame_count) {
    return sizeof(struct ring_entry) + frame_count * sizeof(uint64_t);
}

/* Every frame repeats the weight. */
static struct ring_entry *start(pid_t writer, int64_t weight, size_t frame_count) {
    struct ring_entry *entry = ring_reserve(&ring, size_of(frame_count));
    if (!entry)
        return NULL;
    entry->tid = writer;
    entry->weight = weight;
    entry->frame_count = frame_count;
    for (size_t i = 0; i < frame_count; i++)
        entry->frames[i] = weight;
    return entry;
}

static bool put(pid_t writer, int64_t weight, size_t frame_count) {
    struct ring_entry *entry = start(writer, weight, frame_count);
    if (entry)
        ring_commit(entry, size_of(frame_count));
    return entry;
}

static void visit(const struct ring_entry *entry, void *unused) {
    (void)unused;
    visited++;
    damaged += entry->weight != next_weight[entry->tid]++;
    /* Writers count on what they leave out being zero. */
    damaged += entry->kind != CAPTURE_CPU || entry->has_snapshot || entry->labels_size;
    for (size_t i = 0; i < entry->frame_count; i++)
        damaged += (int64_t)entry->frames[i] != entry->weight;
}

TEST(a_full_ring_refuses_until_it_is_drained) {
    size_t count = 0;
    while (put(0, count, 11))
        count++;
    assert_int_equal(count, RING_SIZE / size_of(11));
    assert_true(ring.wake >= 3);
    ring_drain(&ring, visit, NULL);
    assert_int_equal(visited, count);
    assert_int_equal(damaged, 0);
    assert_null(ring_reserve(&ring, RING_SIZE + 8));
    assert_true(put(0, count, 11));
}

TEST(entries_of_every_size_wrap_whole) {
    unsigned seed = 1;
    for (int64_t i = 0; i < 20000; i++) {
        size_t frame_count = rand_r(&seed) % 200;
        if (!put(0, i, frame_count)) {
            ring_drain(&ring, visit, NULL);
            assert_true(put(0, i, frame_count));
        }
    }
    ring_drain(&ring, visit, NULL);
    assert_int_equal(visited, 20000);
    assert_int_equal(damaged, 0);
}

TEST(the_reader_waits_for_an_entry_that_is_being_written) {
    struct ring_entry *slow = start(0, 0, 3);
    assert_true(put(0, 1, 3));
    ring_drain(&ring, visit, NULL);
    assert_int_equal(visited, 0);
    ring_commit(slow, size_of(3));
    ring_drain(&ring, visit, NULL);
    assert_int_equal(visited, 2);
    assert_int_equal(damaged, 0);
}

static void *write_many(void *number) {
    unsigned seed = (uintptr_t)number;
    for (int64_t i = 0; i < ENTRIES_PER_WRITER; i++)
        while (!put((pid_t)(uintptr_t)number, i, rand_r(&seed) % 8))
            sleep_ns(NS_PER_US);
    return NULL;
}

TEST(many_writers_lose_nothing_and_keep_their_order) {
    pthread_t writers[THREAD_COUNT];
    start_threads(write_many, writers);
    while (visited < THREAD_COUNT * ENTRIES_PER_WRITER) {
        size_t before = visited;
        ring_drain(&ring, visit, NULL);
        if (visited == before)
            sleep_ns(NS_PER_US);
    }
    join_threads(writers);
    assert_int_equal(damaged, 0);
    assert_int_equal(ring.head, ring.tail);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(a_full_ring_refuses_until_it_is_drained, empty_ring),
        cmocka_unit_test_setup(entries_of_every_size_wrap_whole, empty_ring),
        cmocka_unit_test_setup(the_reader_waits_for_an_entry_that_is_being_written, empty_ring),
        cmocka_unit_test_setup(many_writers_lose_nothing_and_keep_their_order, empty_ring),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
