/* Which object each address of this process belongs to, and stacks turned into samples.
 * Our threads. */
#pragma once

#include "core/collect/stacks.h"
#include "core/procfs/proc.h"
#include "lib/profile/profile.h"
#include "lib/symbol/symbolize.h"

/* Frames for a thread with no stack, beside those of profile.h. */
#define FRAME_RUNNING "[running]"
#define FRAME_UNAVAILABLE "[unavailable]"

struct places {
    struct symbol_module *modules; /* loaded or not, oldest first */
    const struct module *records;  /* the preload's, in the same order */
    size_t module_count;

    struct buffer maps;
    struct proc_range *ranges; /* the executable ones; none without /proc */
    size_t range_count;

    /* For places_add_sample(). */
    struct profile *profile;
    struct place *known;
    size_t known_count, known_capacity;
    struct hash_index index;
    bool drops_own_frames, failed;
};

int places_init(struct places *places);
void places_done(struct places *places);

/* Gives the profile the mappings of the loaded objects, and makes it the one that samples go to. */
void places_attach(struct places *places, struct profile *profile);

/* Returns whether the stack is whole: an address that holds no code cuts it. */
bool places_add_sample(struct places *places, const struct stack *stack, const int64_t *values);

/* 0, or -ENOMEM if any sample could not be added. */
int places_status(const struct places *places);
