/* The lines of the input are an environment. Whatever it holds, every setting stays in range. */
#include <signal.h>

#include "fuzz.h"
#include "preload/tree/identity.h"

#define ENTRIES_MAX 32

static bool access_complaint;

static void complain(const char *name, size_t size, const char *takes, bool governs_access) {
    REQUIRE(size <= strlen(name) && !memchr(name, '=', size) && (takes || !governs_access));
    access_complaint |= governs_access;
}

static void check_ranges(const struct settings *s) {
    REQUIRE(s->port >= PORT_UNSET && s->port <= UINT16_MAX);
    REQUIRE(s->signal >= 0 && s->signal <= SIGRTMAX && s->signal != SIGKILL &&
            s->signal != SIGPROF);
    REQUIRE(s->log <= LOG_DEBUG && s->heap <= HEAP_INACTIVE && s->mode <= CAPTURE_OBJECT);
    REQUIRE(s->heap_sample_bytes > 0 && s->interval > 0 && s->timeout_s > 0);
    REQUIRE(!s->signal || s->file_prefix[0]);
    REQUIRE(strlen(s->allowed_hosts) < sizeof s->allowed_hosts);
    /* The comparison in constant time reads all of the array. */
    for (size_t i = strlen(s->token); i < sizeof s->token; i++)
        REQUIRE(s->token[i] == '\0');
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    _cleanup_(freep) char *text = strndup((const char *)data, size);
    char *environment[ENTRIES_MAX + 1] = {0}, *rest = text;
    for (size_t i = 0; i < ENTRIES_MAX; i++)
        environment[i] = strsep(&rest, "\n");

    struct settings settings = {0};
    access_complaint = false;
    settings_parse(environment, complain, &settings);
    check_ranges(&settings);
    REQUIRE(settings.access_is_bad == access_complaint);

    struct tree_identity identity;
    if (tree_identity_inherit(environment, &settings, &identity))
        REQUIRE(identity.sandboxed || identity.port <= UINT16_MAX);
    return 0;
}
