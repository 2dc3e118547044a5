/* The parameters of a capture. Our threads. */
#pragma once

#include "core/collect/capture.h"
#include "core/request/params.h"

#define SECONDS_MAX 3600
#define HZ_MAX 1000000

struct sampling {
    enum capture_kind kind;
    uint64_t seconds, hz;
    bool guarded, force, merge_threads;
    enum blame blame;
};

/* Reads hz (or frequency) and threads over the defaults that are there. */
int sampling_read(const struct params *params, struct error *error, struct sampling *sampling);

struct capture_options sampling_options(const struct sampling *sampling);
