/* ?pid=N: a request that another process of the tree answers. Our threads. */
#pragma once

#include "core/request/exchange.h"

/* Answers a request that was forwarded to this process. It always leaves a response. */
typedef void answer_fn(struct request *request, struct response *response);

void forward_init(answer_fn *answer);

/* In the owner. */
int forward_request(struct request *request, pid_t pid, struct response *response);

/* Says why the process gave no answer, and returns the code that picks the status. */
int forward_explain(int code, pid_t pid, struct error *error);

/* In a member: answers the request on the stream, on a thread of its own. Takes the stream. */
void forward_answer(int stream);
