/* Carrying the entries of one profile into another, each once and only when asked. Our threads.
 *
 * Failed allocations are left for profile_status() of the target to report. */
#pragma once

#include "lib/profile/profile.h"

struct copier {
    struct profile *target;
    const struct profile *source;

    /* For each entry of the source, its position in the target, or PROFILE_NONE until it is there.
     * A caller may fill an entry in to redirect it. */
    uint32_t *strings, *mappings, *functions, *locations;

    /* Room for the source's largest location and sample, and for extra_labels more. */
    struct line *lines;
    uint32_t *frames;
    struct label *labels;
};

int copier_init(struct copier *copier, struct profile *target, const struct profile *source,
                size_t extra_labels);
void copier_done(struct copier *copier);

/* Each takes a position in the source and returns one in the target. */
uint32_t copy_string(struct copier *copier, uint32_t string);
uint32_t copy_mapping(struct copier *copier, uint32_t mapping);
uint32_t copy_location(struct copier *copier, uint32_t location);

/* The location with the first line_count of copier->lines, which name the source's functions, in
 * place of its own. Its address keeps its distance from the start of its mapping. */
uint32_t copy_location_with_lines(struct copier *copier, uint32_t location, size_t line_count);

/* These fill copier->frames and copier->labels from a sample, and return how many there are. */
size_t copy_frames(struct copier *copier, size_t sample);
size_t copy_labels(struct copier *copier, size_t sample);

/* Gives the moments of a sample of the source to the one of the target that it was just added to.
 * If only a part of that sum has times, it keeps none: they would pass for those of the whole. */
void copy_moments(struct copier *copier, size_t sample, uint32_t target_sample);

/* Types, period, times and the like, into a target that has none. */
void copy_header(struct copier *copier);
void copy_mappings(struct copier *copier);

/* Those that the target does not have yet. */
int copy_comments(struct copier *copier);

/* Copies the comments too, and then puts *target in the place of *source, which it frees. */
int copier_replace(struct copier *copier, struct profile **target, struct profile **source);
