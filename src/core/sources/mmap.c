/* The kernel's list says what is mapped, and the claims say by whom. So a claim that is out of date
 * adds nothing, and memory that nobody claims is still shown. */
#include "core/sources/mmap.h"

#include "abi/host.h"
#include "base/clock.h"
#include "core/collect/builder.h"
#include "core/procfs/pagemap.h"
#include "core/sources/claims.h"
#include "lib/profile/combine.h"

/* Looking at every page of a larger range would take too long. */
#define SCANNED_SIZE_MAX (64 * 1024 * MIB)

/* In the order in which they count. The program goes on mapping and unmapping while the kernel's
 * list is read, so its claims are taken both before and after. */
enum layer {
    LAYER_OURS,
    LAYER_AFTER,
    LAYER_BEFORE,
    LAYER_COUNT
};

struct survey {
    struct claims layers[LAYER_COUNT];
    struct smaps smaps;
    struct mappings_status status;
    struct builder builder;
    int pagemap;
    const struct region *region; /* the one that is being divided */
    uintptr_t glibc_end;         /* of the last mapping that was found to be glibc's malloc's */
    size_t unseen_resident;
    bool has_estimates;
};

static void discard_findings(struct survey *survey) {
    for (size_t i = 0; i < LAYER_COUNT; i++)
        claims_done(&survey->layers[i]);
    smaps_done(&survey->smaps);
}

static void survey_done(struct survey *survey) {
    discard_findings(survey);
    builder_done(&survey->builder);
    closep(&survey->pagemap);
}

static bool is_anonymous(const struct region *region) {
    const char *path = region->line.path;
    return !path[0] || streq(path, "[heap]") || streq(path, "[stack]") ||
           startswith(path, "[anon:") || region_is_shared_anonymous(region);
}

static size_t resident_part(struct survey *survey, struct address_range range) {
    const struct region *region = survey->region;
    size_t size = range.end - range.start, whole = region->line.end - region->line.start;
    if (size == whole || region->resident == 0)
        return region->resident;
    if (region->resident == whole)
        return size;
    /* The pagemap also lists pages that were only read, and take no memory. */
    if (survey->pagemap >= 0 && size <= SCANNED_SIZE_MAX)
        return MIN(pagemap_resident(survey->pagemap, range), region->resident);
    survey->has_estimates = true;
    return (size_t)((double)region->resident * (double)size / (double)whole);
}

/* Returns the resident size. */
static size_t add_sample(struct survey *survey, struct address_range range, const uint64_t *frames,
                         size_t count) {
    int64_t values[] = {(int64_t)(range.end - range.start), (int64_t)resident_part(survey, range)};
    builder_add_stack(&survey->builder, frames, count, values);
    return values[1];
}

/* Only a resident page is read: the program may want to handle the first touch of any other. */
static size_t glibc_size_at(const struct survey *survey, uintptr_t address) {
    bool is_resident =
        survey->pagemap >= 0
            ? pagemap_resident(survey->pagemap, (struct address_range){address, address + 1}) > 0
            : survey->region->resident > 0;
    return is_resident && !survey->region->line.path[0] ? claims_glibc_size(address) : 0;
}

static void add_unseen(struct survey *survey, struct address_range range) {
    static const uint64_t unseen[] = {MARKER_FRAME(MARKER_UNSEEN)};
    if (survey->status.malloc_is_unseen && streq(survey->region->line.path, "[heap]"))
        return;
    /* The kernel joins a library's zeroed variables to a block of glibc's that follows them. */
    uintptr_t object_end = claims_object_at(range.start).end;
    if (object_end > range.start && object_end < range.end) {
        add_unseen(survey, (struct address_range){range.start, object_end});
        range.start = object_end;
    }
    while (survey->status.malloc_is_glibc) {
        range.start = MAX(range.start, survey->glibc_end);
        size_t size = range.start < range.end ? glibc_size_at(survey, range.start) : 0;
        if (size == 0 || size > ADDRESS_MASK)
            break;
        survey->glibc_end = range.start + size;
    }
    if (range.start < range.end)
        survey->unseen_resident += add_sample(survey, range, unseen, 1);
}

/* Gives each part of the range to its claim in this layer, and the rest to the next layer. */
static void divide(struct survey *survey, enum layer layer, struct address_range range) {
    if (layer == LAYER_COUNT) {
        add_unseen(survey, range);
        return;
    }
    while (range.start < range.end) {
        const struct seen_mapping *claim = claims_find(&survey->layers[layer], range.start);
        struct address_range part = range;
        if (claim && claim->range.start <= range.start) {
            part.end = MIN(range.end, claim->range.end);
            if (claim->frame_count > 0)
                add_sample(survey, part, claim->frames, claim->frame_count);
        } else {
            part.end = claim ? MIN(range.end, claim->range.start) : range.end;
            divide(survey, layer + 1, part);
        }
        range.start = part.end;
    }
}

static void add_regions(struct survey *survey) {
    for (size_t i = 0; i < survey->smaps.count; i++) {
        const struct region *region = survey->region = &survey->smaps.regions[i];
        if (is_anonymous(region))
            divide(survey, LAYER_OURS,
                   (struct address_range){region->line.start, region->line.end});
    }
}

/* *position is where in the list to start, and moves on; ranges must come in order. */
static bool is_all_anonymous(const struct smaps *smaps, struct address_range range,
                             size_t *position) {
    while (*position < smaps->count && smaps->regions[*position].line.end <= range.start)
        ++*position;
    for (size_t i = *position; i < smaps->count && range.start < range.end; i++) {
        const struct region *region = &smaps->regions[i];
        if (region->line.start > range.start || !is_anonymous(region))
            break;
        range.start = region->line.end;
    }
    return range.start >= range.end;
}

/* If a claim lasted while the kernel's list was read, and some of it is not in that list, then a
 * call that we did not see has unmapped it. What is there now may be another's, so all of the claim
 * goes. Returns whether any did. */
static bool forget_stale_claims(const struct survey *survey) {
    const struct claims *after = &survey->layers[LAYER_AFTER];
    bool has_forgotten = false;
    for (size_t i = 0, position = 0; i < after->count; i++) {
        const struct seen_mapping *claim = &after->items[i];
        const struct seen_mapping *earlier =
            claims_find(&survey->layers[LAYER_BEFORE], claim->range.start);
        if (earlier && earlier->ticket == claim->ticket &&
            !is_all_anonymous(&survey->smaps, claim->range, &position)) {
            host->mappings_forget(claim->range, claim->ticket);
            has_forgotten = true;
        }
    }
    return has_forgotten;
}

static int gather(struct survey *survey, struct error *error) {
    struct claims *layers = survey->layers;
    discard_findings(survey);
    return claims_add_own(&layers[LAYER_OURS])
                ?: claims_of_program(&layers[LAYER_BEFORE])
                ?: smaps_read(error, &survey->smaps)
                ?: claims_of_program(&layers[LAYER_AFTER])
                ?: claims_add_own(&layers[LAYER_OURS])
                ?: claims_add_own_stacks(&survey->smaps, &layers[LAYER_OURS]);
}

static int take(struct survey *survey, struct error *error, struct profile **out) {
    int r = builder_init(&survey->builder, true) ?: gather(survey, error);
    if (r == 0 && forget_stale_claims(survey))
        r = gather(survey, error);
    if (r < 0)
        return r;
    host->mappings_get_status(&survey->status);
    struct profile *profile = survey->builder.profile;
    profile_add_type(profile, "mapped_space", "bytes");
    profile_add_type(profile, "resident_space", "bytes");
    profile_set_period(profile, "space", "bytes", 1);
    profile->default_type = profile_string(profile, "resident_space");
    profile->time_ns = clock_ns(CLOCK_REALTIME);
    add_regions(survey);
    return builder_finish(&survey->builder, out);
}

static void describe(const struct survey *survey, struct profile *profile) {
    if (survey->status.has_lost_track)
        profile_comment(profile, "Warning: there were too many mappings to keep track of; some are "
                                 "under " FRAME_UNSEEN);
    if (survey->status.has_short_stacks)
        profile_comment(profile, "Warning: the table of stacks is full; later ones have only their "
                                 "innermost frames, or are under " FRAME_LOST);
    if (survey->has_estimates)
        profile_comment(profile, "Warning: some resident sizes are estimates: the kernel counts "
                                 "neighbouring mappings together, and their pages could not be "
                                 "looked at one by one");
    if (survey->status.malloc_is_unseen && survey->unseen_resident > 16 * MIB)
        profile_comment(profile, "Warning: " FRAME_UNSEEN " may include some of malloc's memory, "
                                 "which this allocator can map without our seeing it");
}

int mmap_profile_now(struct error *error, struct profile **out) {
    _cleanup_(survey_done) struct survey survey = {.pagemap = pagemap_open()};
    int r = take(&survey, error, out);
    if (r == 0)
        describe(&survey, *out);
    return r;
}

int mmap_profile_growth(const struct profile *before, struct error *error, struct profile **out) {
    _cleanup_(survey_done) struct survey survey = {.pagemap = pagemap_open()};
    _cleanup_(profile_freep) struct profile *after = NULL;
    int r = take(&survey, error, &after) ?: profile_diff(before, after, error, out);
    if (r < 0)
        return r;
    describe(&survey, *out);
    return 0;
}
