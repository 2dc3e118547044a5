/* ?pid=all: one profile from every process of the tree. In the port's owner; our threads.
 *
 * The owner names the merged profile, so that a file is read once for all. But it opens no path on
 * the word of another user's process, which may have fewer rights: such a process names by itself
 * whatever the owner has not loaded too. */
#pragma once

#include "core/request/exchange.h"
#include "lib/profile/profile.h"

/* Puts the request to every process, those that start meanwhile too, and merges their profiles.
 * The last *closed_mappings of the result came from other users: see symbol_scope. Returns 1, with
 * the response filled in, if no process had a profile to give. */
int merge_tree(struct request *request, struct response *response, struct profile **out,
               size_t *closed_mappings);
