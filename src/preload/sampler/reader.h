/* The reading end of the ring of samples. Our threads. abi/host.h describes the functions. */
#pragma once

#include "abi/sample.h"

void samples_drain(raw_sample_fn *visit, int64_t dropped[CAPTURE_KIND_COUNT]);
void samples_release(void);

uint32_t samples_ticket(void);
void samples_wait(uint32_t ticket, int64_t deadline);
void samples_wake(void);
