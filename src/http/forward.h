/* ?pid=N and ?pid=all: requests that other processes of the tree answer. Our threads. */
#pragma once

#include "http/exchange.h"
#include "profile/profile.h"

/* In the owner. */
int forward_request(struct request *request, pid_t pid, struct response *response);

/* Puts the request to every process, those that start meanwhile too, and merges their profiles.
 * Returns 1, with the response filled in, if none had a profile to give. */
int forward_gather(struct request *request, struct response *response, struct profile **out);

/* In a member: answers the request on the stream, on a thread of its own. Takes the stream. */
void forward_answer(int stream);
