/* The functions behind include/profhttp.h. Any of the program's threads. */
#pragma once

#include "base/address.h"

/* Returns the URL's length, or -ENOENT if there is no server. */
int server_url(char *url, size_t size);
