/* The lines of the input are the headers of struct credentials; "-" is one that was not sent. */
#include <arpa/inet.h>
#include <strings.h>

#include "core/server/access.h"
#include "fuzz.h"

#define PROXY "proxy.example"

static bool admits(const char *token, const struct credentials *given) {
    struct settings settings = {.bind = address_from_ipv4(htonl(INADDR_LOOPBACK)),
                                .allowed_hosts = PROXY};
    snprintf(settings.token, sizeof settings.token, "%s", token);
    struct error error = {0};
    int status = access_check(&settings, given, false, &error);
    REQUIRE(status == 0 || ((status == 401 || status == 403) && error.message[0]));
    return status == 0;
}

static bool is_loopback_ipv4(const char *text) {
    uint8_t bytes[4];
    return inet_pton(AF_INET, text, bytes) == 1 && bytes[0] == 127;
}

/* ::1, or 127.0.0.0/8 mapped into IPv6. */
static bool is_loopback_ipv6(const char *text) {
    static const uint8_t one[16] = {[15] = 1}, mapped[13] = {[10] = 0xff, 0xff, 127};
    uint8_t bytes[16];
    return inet_pton(AF_INET6, text, bytes) == 1 &&
           (memcmp(bytes, one, sizeof one) == 0 || memcmp(bytes, mapped, sizeof mapped) == 0);
}

/* Whether no stranger can own the name. */
static bool is_safe_host(const char *host) {
    if (host[0] == '[' && strchr(host, ']')) {
        _cleanup_(freep) char *address = strndup(host + 1, strcspn(host + 1, "]"));
        return is_loopback_ipv6(address);
    }
    _cleanup_(freep) char *name = strndup(host, strcspn(host, ":"));
    if (endswith(name, "."))
        name[strlen(name) - 1] = '\0';
    const char *dot = strrchr(name, '.');
    return strcasecmp(dot ? dot + 1 : name, "localhost") == 0 || strcasecmp(name, PROXY) == 0 ||
           is_loopback_ipv4(name);
}

static const char *next_header(char **rest) {
    const char *line = strsep(rest, "\n");
    return line && !streq(line, "-") ? line : NULL;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    _cleanup_(freep) char *text = strndup((const char *)data, size);
    char *rest = text;
    struct credentials given;
    given.authorization = next_header(&rest);
    given.host = next_header(&rest);
    given.origin = next_header(&rest);
    given.fetch_site = next_header(&rest);
    given.fetch_mode = next_header(&rest);

    if (admits("", &given)) {
        REQUIRE(!given.host || is_safe_host(given.host));
        REQUIRE(!given.fetch_site || !endswith(given.fetch_site, "-site"));
    }
    if (admits("secret", &given)) {
        REQUIRE(strncasecmp(given.authorization, "Basic ", 6) == 0 ||
                endswith(given.authorization, " secret"));
        REQUIRE(!admits("secre", &given) && !admits("secret2", &given));
    }
    return 0;
}
