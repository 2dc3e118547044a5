/* The history's segments, written as the preload does and read as the core does. */
#include "parallel.h"

#include "base/lock.h"
#include "lib/format/history_segment.h"
#include "preload/history/segments.h"

#define EVENTS_PER_WRITER 20000

static atomic_uint wakes, writers_done;
static size_t damaged;

static void wake(void) {
    wakes++;
}

static int start_anew(void **state) {
    (void)state;
    history_after_fork();
    history_init(wake);
    wakes = writers_done = damaged = 0;
    return 0;
}

/* The time decides all else of an event, so that a reader can check it. */
static size_t make_frames(int64_t time, uint64_t *frames) {
    size_t count = time % STACK_FRAMES_MAX;
    for (size_t i = 0; i < count; i++)
        frames[i] = 4096 + (i < count / 4 ? time : (int64_t)(count - i));
    return count;
}

static void add(enum history_part part, int64_t time) {
    uint64_t frames[STACK_FRAMES_MAX];
    _Alignas(8) struct history_thread thread = {(int32_t)(time % 7), 4, "worker", "k\0v"};
    history_add(&(struct history_entry){part, time, 10, 1, &thread, frames,
                                        make_frames(time, frames), time % 3 == 0});
}

static bool is_intact(int64_t time, const struct history_origin *origin) {
    uint64_t frames[STACK_FRAMES_MAX + 1];
    size_t count = make_frames(time, frames);
    if (time % 3 == 0 || count == 0)
        frames[count++] = MARKER_FRAME(MARKER_CUT);
    return origin->frame_count == count &&
           !memcmp(origin->frames, frames, count * sizeof *frames) &&
           origin->thread.tid == time % 7 && streq(origin->thread.labels + 2, "v");
}

struct held {
    int64_t amount, lost;
    size_t segments;
};

/* What the part holds from after that time. */
static struct held read_part(enum history_part part, int64_t after) {
    struct held held = {0};
    for (size_t number = 0; number < HISTORY_SEGMENTS_MAX; number++) {
        struct history_segment segment;
        if (!history_pin(number, &segment))
            continue;
        held.segments += segment.part == part;
        for (size_t i = 0; segment.part == part && i < segment.event_count; i++) {
            struct history_sample event;
            struct history_origin origin;
            if (!history_read_event(&segment, i, &event) || event.time_ns <= after)
                continue;
            bool is_read = history_read_origin(&segment, event.origin, &origin);
            if (is_read && origin.frames[0] == MARKER_FRAME(MARKER_LOST))
                held.lost += event.amount;
            else if (is_read && is_intact(event.time_ns, &origin))
                held.amount += event.amount;
            else
                damaged++;
        }
        history_unpin(number);
    }
    return held;
}

TEST(only_the_first_event_after_a_quiet_look_wakes_the_service) {
    assert_false(history_take_activity());
    add(HISTORY_CPU, 1);
    add(HISTORY_CPU, 2);
    assert_true(history_take_activity());
    add(HISTORY_CPU, 3);
    assert_true(history_take_activity());
    assert_false(history_take_activity());
    assert_int_equal(wakes, 1);
    add(HISTORY_CPU, 4);
    assert_int_equal(wakes, 2);
}

TEST(a_busy_part_loses_its_oldest_and_crowds_out_no_other) {
    for (int64_t time = 1; time <= 3000; time++)
        add(HISTORY_ALLOCS, time);
    int64_t end = 40000;
    for (int64_t time = 1; time <= end; time++) {
        add(HISTORY_CPU, time);
        history_make_room(time, 0);
    }
    int64_t dropped_until = history_dropped_until(HISTORY_CPU);
    assert_in_range(dropped_until, 1, end - 5000);
    assert_int_equal(read_part(HISTORY_CPU, dropped_until).amount, 10 * (end - dropped_until));
    assert_int_equal(read_part(HISTORY_ALLOCS, 0).amount, 10 * 3000);
    assert_int_equal(damaged, 0);

    history_make_room(end + 2, end + 1);
    assert_int_equal(read_part(HISTORY_CPU, 0).segments, 1);
}

TEST(what_finds_no_room_is_counted_later) {
    for (int64_t time = 1; time <= 40000; time++)
        add(HISTORY_CPU, time);
    struct held full = read_part(HISTORY_CPU, 0);
    assert_int_equal(full.segments, HISTORY_SEGMENTS_MAX);
    history_make_room(40000, 0);
    assert_int_equal(full.amount + read_part(HISTORY_CPU, 0).lost, 10 * 40000);
}

static void *write_many(void *number) {
    for (int64_t i = 0; i < EVENTS_PER_WRITER; i++)
        add(i % HISTORY_PART_COUNT, 1 + i * THREAD_COUNT + (intptr_t)number);
    writers_done++;
    return NULL;
}

TEST(writers_readers_and_dropping_at_once_damage_nothing) {
    pthread_t writers[THREAD_COUNT];
    start_threads(write_many, writers);
    int64_t seen = 0;
    for (int64_t round = 1; writers_done < THREAD_COUNT || seen == 0; round++) {
        history_make_room(round, 0);
        seen += read_part(round % HISTORY_PART_COUNT, 0).amount;
    }
    join_threads(writers);
    assert_int_equal(damaged, 0);
}

int main(void) {
#define CASE(test) cmocka_unit_test_setup(test, start_anew)
    const struct CMUnitTest tests[] = {
        CASE(only_the_first_event_after_a_quiet_look_wakes_the_service),
        CASE(a_busy_part_loses_its_oldest_and_crowds_out_no_other),
        CASE(what_finds_no_room_is_counted_later),
        CASE(writers_readers_and_dropping_at_once_damage_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
