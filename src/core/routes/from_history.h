/* The parameters last, from and to, which ask a route for a part of the history. Our threads. */
#pragma once

#include "core/routes/deliver.h"
#include "core/sources/history_range.h"

bool asks_for_history(const struct params *params);

/* For a request that asks for the history. */
int read_time_range(const struct params *params, struct error *error, struct time_range *range);

/* Answers it. The delivery says only how the answer is named and written. */
int deliver_history(struct request *request, enum history_part part, struct delivery delivery,
                    struct response *response);
