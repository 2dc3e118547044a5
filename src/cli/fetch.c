#include "cli/fetch.h"

#include <curl/curl.h>
#include <inttypes.h>

#include "base/clock.h"
#include "base/file.h"
#include "cli/report.h"

#define CONNECT_TIMEOUT_S 10L
#define REDIRECT_LIMIT 5L
#define BAR "########################"

DEFINE_CLEANUP(CURL *, curl_easy_cleanup)
DEFINE_CLEANUP(CURLU *, curl_url_cleanup)
DEFINE_CLEANUP(char *, curl_free)

struct transfer {
    struct buffer *body;
    size_t limit;
    int64_t start_ns;
    double seconds; /* that the capture should take, or 0 if the URL does not say */
};

bool is_url(const char *text) {
    return startswith(text, "http://") || startswith(text, "https://");
}

void url_append_public(struct buffer *out, const char *url) {
    const char *host = strstr(url, "//") + 2;
    /* A password that was not percent-encoded may hold a slash, so look past those. */
    const char *at = strrchr(host, '@');
    buffer_append(out, url, host - url);
    buffer_puts(out, at && memchr(host, ':', at - host) ? at + 1 : host);
}

/* NULL if the URL has no such part. */
static char *url_part(CURLU *url, CURLUPart part) {
    char *text = NULL;
    curl_url_get(url, part, &text, 0);
    return text;
}

/* Whether the options take the place of this NAME=VALUE of the URL's. */
static bool is_replaced(const char *field, const struct when *when) {
    bool captures = when->seconds > 0;
    if (startswith(field, "seconds="))
        return captures || when_is_in_history(when);
    if (startswith(field, "last=") || startswith(field, "from="))
        return captures || when->last || when->from;
    if (startswith(field, "to="))
        return captures || when->to;
    return false;
}

static void append_field(struct buffer *query, const char *name, const char *value) {
    if (!value)
        return;
    _cleanup_(curl_freep) char *escaped = curl_easy_escape(NULL, value, 0);
    if (escaped)
        buffer_printf(query, "&%s=%s", name, escaped);
    else
        query->failed = true;
}

static int complete_url(CURLU *url, const char *default_path, const struct when *when,
                        struct transfer *transfer) {
    _cleanup_(curl_freep) char *given_path = url_part(url, CURLUPART_PATH);
    _cleanup_(curl_freep) char *old_query = url_part(url, CURLUPART_QUERY);
    const char *path = given_path && !streq(given_path, "/") ? given_path : default_path;
    if (curl_url_set(url, CURLUPART_PATH, path, 0))
        return -ENOMEM;

    _cleanup_(buffer_done) struct buffer query = {0};
    bool sets_guard = false;
    transfer->seconds = (double)when->seconds;
    for (char *rest = old_query, *field; (field = strsep(&rest, "&"));) {
        if (is_replaced(field, when))
            continue;
        if (startswith(field, "guard="))
            sets_guard = true;
        const char *seconds = startswith(field, "seconds=");
        if (seconds)
            transfer->seconds = strtod(seconds, NULL);
        buffer_printf(&query, "&%s", field);
    }
    if (when->seconds > 0)
        buffer_printf(&query, "&seconds=%" PRIu64, when->seconds);
    /* The route would pause heap sampling, and a leak during the capture would be missed. */
    if (endswith(path, "/profile/cpu") && !sets_guard)
        append_field(&query, "guard", "0");
    append_field(&query, "last", when->last);
    append_field(&query, "from", when->from);
    append_field(&query, "to", when->to);
    if (query.size > 0 && curl_url_set(url, CURLUPART_QUERY, query.data + 1, 0))
        return -ENOMEM;
    return buffer_status(&query);
}

static int send_token(CURL *curl, CURLU *url, struct error *error) {
    _cleanup_(curl_freep) char *password = url_part(url, CURLUPART_PASSWORD);
    if (password)
        return 0;
    _cleanup_(buffer_done) struct buffer text = {0};
    const char *value = getenv("PROFHTTP_TOKEN"), *file = getenv("PROFHTTP_TOKEN_FILE");
    int r = 0;
    if (value && value[0])
        buffer_puts(&text, value);
    else if (file && file[0])
        r = file_read(file, 4 * KIB, &text);
    if (r < 0)
        return error_set(error, r, "Cannot read PROFHTTP_TOKEN_FILE, %s: %s.", file, errno_text(r));

    while (text.size > 0 && strchr(" \t\r\n", text.data[text.size - 1]))
        buffer_truncate(&text, text.size - 1);
    if (text.size > 0) {
        curl_easy_setopt(curl, CURLOPT_USERNAME, "");
        curl_easy_setopt(curl, CURLOPT_PASSWORD, text.data + strspn(text.data, " \t"));
    }
    return buffer_status(&text);
}

static size_t receive(char *data, size_t size, size_t count, void *context) {
    const struct transfer *transfer = context;
    struct buffer *body = transfer->body;
    buffer_append(body, data, size * count);
    return body->failed || body->size > transfer->limit ? 0 : size * count;
}

static int show_progress(void *context, __attribute__((unused)) curl_off_t expected,
                         curl_off_t received, __attribute__((unused)) curl_off_t to_send,
                         __attribute__((unused)) curl_off_t sent) {
    const struct transfer *transfer = context;
    double elapsed = (double)(now_ns() - transfer->start_ns) / NS_PER_S;
    int width = sizeof BAR - 1;
    if (received > 0)
        progress("Receiving: %zu KiB", (size_t)received / KIB);
    else if (elapsed < transfer->seconds)
        progress("Capturing [%-*.*s] %.0f of %.0f s", width,
                 (int)(width * elapsed / transfer->seconds), BAR, elapsed, transfer->seconds);
    else
        progress("Waiting for the profile: %.0f s", elapsed);
    return 0;
}

/* The server's own words say best what went wrong. */
static int explain_status(long status, struct buffer *body, struct error *error) {
    for (size_t i = 0; i < body->size; i++)
        if (strchr("\t\r\n", body->data[i]))
            body->data[i] = ' ';
    while (body->size > 0 && body->data[body->size - 1] == ' ')
        buffer_truncate(body, body->size - 1);
    return error_set(error, -EREMOTEIO, "The server answered %ld: %.350s%s", status,
                     buffer_text(body),
                     status == 401 ? " (Set PROFHTTP_TOKEN, or put the token in the URL as its "
                                     "password.)"
                                   : "");
}

int fetch(const char *text, const char *default_path, const struct when *when, size_t limit,
          struct error *error, struct buffer *out) {
    char cause[CURL_ERROR_SIZE] = "";
    struct transfer transfer = {.body = out, .limit = limit, .start_ns = now_ns()};
    _cleanup_(curl_url_cleanupp) CURLU *url = curl_url();
    _cleanup_(curl_easy_cleanupp) CURL *curl = curl_easy_init();
    if (!url || !curl)
        return -ENOMEM;
    CURLUcode parsed = curl_url_set(url, CURLUPART_URL, text, 0);
    if (parsed != CURLUE_OK)
        return error_set(error, -EINVAL, "Bad URL: %s.", curl_url_strerror(parsed));
    int r = complete_url(url, default_path, when, &transfer);
    if (r == 0)
        r = send_token(curl, url, error);
    if (r < 0)
        return r;

    /* To a proxy, the loopback address is its own machine. */
    _cleanup_(curl_freep) char *host = url_part(url, CURLUPART_HOST);
    if (host && (streq(host, "localhost") || startswith(host, "127.") || streq(host, "[::1]")))
        curl_easy_setopt(curl, CURLOPT_PROXY, "");
    curl_easy_setopt(curl, CURLOPT_CURLU, url);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "profhttp/" PROFHTTP_VERSION);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, CONNECT_TIMEOUT_S);
    curl_easy_setopt(curl, CURLOPT_FOLLOWLOCATION, 1L);
    curl_easy_setopt(curl, CURLOPT_MAXREDIRS, REDIRECT_LIMIT);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, cause);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, receive);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, &transfer);
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, show_progress);
    curl_easy_setopt(curl, CURLOPT_XFERINFODATA, &transfer);
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
    CURLcode code = curl_easy_perform(curl);

    if (out->failed || out->size > limit)
        return buffer_status(out);
    if (code != CURLE_OK)
        return error_set(error, -EIO, "%s.%s", cause[0] ? cause : curl_easy_strerror(code),
                         code == CURLE_COULDNT_CONNECT
                             ? " 'profhttp list' shows the URLs of profiled programs."
                             : "");
    long status = 0;
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
    return status == 200 ? 0 : explain_status(status, out, error);
}
