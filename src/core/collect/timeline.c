#include "core/collect/timeline.h"

#include "base/array.h"

void timeline_done(struct timeline *timeline) {
    free(timeline->steps);
    *timeline = (struct timeline){0};
}

void timeline_add(struct timeline *timeline, struct timeline_step step) {
    if (timeline->overflowed)
        return;
    if (timeline->count == TIMELINE_STEPS_MAX ||
        ARRAY_RESERVE(timeline->steps, timeline->capacity, timeline->count + 1) < 0) {
        timeline_done(timeline);
        timeline->overflowed = true;
        return;
    }
    timeline->steps[timeline->count++] = step;
}

void timeline_copy(const struct timeline *timeline, struct timeline *copy) {
    *copy = (struct timeline){.overflowed = timeline->overflowed};
    if (timeline->count == 0)
        return;
    if (ARRAY_RESERVE(copy->steps, copy->capacity, timeline->count) < 0) {
        copy->overflowed = true;
        return;
    }
    copy->count = timeline->count;
    memcpy(copy->steps, timeline->steps, copy->count * sizeof *copy->steps);
}
