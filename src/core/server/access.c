#include "core/server/access.h"

#include <stdio.h>
#include <strings.h>

#include "base/number.h"

/* The time that this takes tells neither where the two differ nor how long the token is. */
static bool is_token(const char token[SETTING_TEXT_MAX], const char *given, size_t size) {
    char padded[SETTING_TEXT_MAX] = {0};
    if (size >= sizeof padded || memchr(given, '\0', size))
        return false;
    memcpy(padded, given, size);
    volatile uint8_t difference = 0;
    for (size_t i = 0; i < sizeof padded; i++)
        difference |= padded[i] ^ token[i];
    return difference == 0;
}

static size_t decode_base64(const char *text, char *out, size_t capacity) {
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    size_t size = 0;
    for (unsigned bits = 0, count = 0; *text && *text != '='; text++) {
        const char *digit = strchr(digits, *text);
        if (!digit || size == capacity)
            return 0;
        bits = bits << 6 | (unsigned)(digit - digits);
        count += 6;
        if (count >= 8) {
            count -= 8;
            out[size++] = (char)(bits >> count);
        }
    }
    return size;
}

static bool has_token(const char *token, const char *header) {
    const char *value = header + strcspn(header, " ");
    value += strspn(value, " ");
    if (strncasecmp(header, "Bearer ", 7) == 0)
        return is_token(token, value, strlen(value));

    char pair[2 * SETTING_TEXT_MAX];
    size_t size =
        strncasecmp(header, "Basic ", 6) == 0 ? decode_base64(value, pair, sizeof pair) : 0;
    const char *colon = memchr(pair, ':', size);
    return colon && is_token(token, colon + 1, pair + size - colon - 1);
}

static bool is_all_digits(const char *text) {
    return text[strspn(text, "0123456789")] == '\0';
}

/* The name in "name:port", without a dot at its end. Empty if the text has another form. */
static void host_name(const char *host, char name[256]) {
    const char *bracket = host[0] == '[' ? strchr(host, ']') : NULL;
    size_t size = bracket ? (size_t)(bracket + 1 - host) : strcspn(host, ":");
    const char *port = host + size;
    bool well_formed = size < 256 && (*port == '\0' || (*port == ':' && is_all_digits(port + 1)));
    if (size > 0 && host[size - 1] == '.')
        size--;
    snprintf(name, 256, "%.*s", well_formed ? (int)size : 0, host);
}

static bool is_listed(const char *list, const char *host) {
    char name[256], entry[256];
    host_name(host, name);
    for (list += strspn(list, ", "); *list && name[0]; list += strspn(list, ", ")) {
        size_t size = strcspn(list, ", ");
        snprintf(entry, sizeof entry, "%.*s", (int)size, list);
        if (streq_nocase(entry, name) || streq_nocase(entry, host))
            return true;
        list += size;
    }
    return false;
}

/* A name that a stranger controls can be made to lead here, and a browser then lets the stranger's
 * page read our answers. An address cannot. */
static bool is_our_host(const struct settings *settings, const char *host) {
    char name[256];
    struct in6_addr address;
    host_name(host, name);
    if (address_parse(name, &address) == 0 &&
        (address_is_loopback(address) || IN6_ARE_ADDR_EQUAL(&address, &settings->bind) ||
         address_is_any(settings->bind)))
        return true;
    return streq_nocase(name, "localhost") || endswith(name, ".localhost") ||
           is_listed(settings->allowed_hosts, host);
}

static bool is_cross_site(const struct settings *settings, const struct credentials *given) {
    /* The browser's own verdict, which also holds behind a proxy that rewrites Host. */
    if (given->fetch_site && !streq(given->fetch_site, "none"))
        return !streq(given->fetch_site, "same-origin");
    if (!given->origin)
        return false;
    const char *origin =
        startswith(given->origin, "http://") ?: startswith(given->origin, "https://");
    return !origin ||
           !(streq_nocase(origin, given->host ?: "") || is_listed(settings->allowed_hosts, origin));
}

int access_check(const struct settings *settings, const struct credentials *given, bool is_entrance,
                 struct error *error) {
    if (settings->token[0] && !has_token(settings->token, given->authorization ?: ""))
        return error_set(error, 401,
                         "this server needs its token (PROFHTTP_TOKEN): send it as a Bearer token, "
                         "or as the password of Basic authentication");
    if (!settings->token[0] && given->host && !is_our_host(settings, given->host))
        return error_set(error, 403,
                         "the Host \"%.100s\" is not this server's; add it to "
                         "PROFHTTP_ALLOWED_HOSTS, or set PROFHTTP_TOKEN",
                         given->host);
    if (is_cross_site(settings, given) &&
        !(is_entrance && streq(given->fetch_mode ?: "", "navigate")))
        return error_set(error, 403,
                         "refused a request from another site's page (Origin or Sec-Fetch-Site); "
                         "type the address into the browser, or start from this server's own page");
    return 0;
}
