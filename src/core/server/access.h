/* Who may ask: the token, the Host, and requests that another site made a browser send. */
#pragma once

#include "base/error.h"
#include "settings/settings.h"

/* Headers; NULL where there is none. */
struct credentials {
    const char *authorization, *host, *origin, *fetch_site, *fetch_mode;
};

/* 0, or the status to refuse with: 401 or 403. is_entrance: a link from elsewhere may lead here. */
int access_check(const struct settings *settings, const struct credentials *credentials,
                 bool is_entrance, struct error *error);
