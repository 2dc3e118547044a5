/* What the service thread does, and how the program's threads speak to it. For service.c alone. */
#pragma once

#include "base/error.h"
#include "preload/service/bell.h"

enum service_event {
    EVENT_LOOK = 1 << 0,
    EVENT_STOP = 1 << 1,
    EVENT_EXIT = 1 << 2,
    EVENT_EXEC = 1 << 3,
    EVENT_GIVE_WAY = 1 << 4,
};

struct service_loop {
    /* To the thread. */
    struct bell bell;
    bool founds; /* it starts a new tree */
    atomic_uint events, toggles;
    _Atomic int64_t leaving_at; /* when the program last set out to exit or exec */

    /* From it. */
    futex_t settled;            /* 1 once it has its place, or has failed */
    futex_t flushes;            /* counts those done */
    struct error failure;       /* set before it settles */
    atomic_bool gave_way;       /* it ended, as the program was short of threads */
    _Atomic int64_t away_until; /* no thread should start before then */
    atomic_bool uses_core, writes_files, was_owner;
    bool core_is_initialised;
};

extern struct service_loop loop;

void *service_loop(void *unused);

/* Loads the core on a thread of the program, unless another keeps the loader busy. */
void service_loop_load_ahead(void);

/* Safe in handlers. */
void service_loop_post(enum service_event event);
