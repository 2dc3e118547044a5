/* Profiles from a running server. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "cli/options.h"

bool is_url(const char *text);

/* For messages: the URL without its password. */
void url_append_public(struct buffer *out, const char *url);

/* A URL with no path gets default_path. What `when` gives replaces the like in the query. The token
 * is the URL's password, or comes from PROFHTTP_TOKEN or PROFHTTP_TOKEN_FILE. A body is cut
 * somewhere past the limit. */
int fetch(const char *url, const char *default_path, const struct when *when, size_t limit,
          struct error *error, struct buffer *out);
