/* Appends to the evidence file what it does not have yet. The service thread. */
#pragma once

#include "abi/history.h"

/* Makes the functions below write everything again. */
void records_forget(void);

int records_save_process(int64_t started_ns);
int records_save_objects(void);
int records_save_interpreter(void);
int records_save_progress(const struct history_status *status, const struct history_point *points,
                          size_t point_count);
int records_save_segments(void);

/* A new dump of a heap of that many bytes. Nothing if there is no heap profile. */
int records_save_heap(int64_t bytes);
