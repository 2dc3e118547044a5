#include "settings/settings.h"

#include <errno.h>
#include <signal.h>

#include "base/clock.h"
#include "base/number.h"
#include "base/time_text.h"

struct setting {
    const char *name;
    int (*parse)(const struct setting *setting, const char *text, void *field);
    size_t offset, size;
    const char *takes;
    uint64_t min, max;
    bool governs_access;
};

static bool is_space(char c) {
    return c == ' ' || (c >= '\t' && c <= '\r');
}

/* Copies the text without the spaces around it. */
static int trim(const char *text, char *out, size_t capacity) {
    while (is_space(*text))
        text++;
    size_t size = strlen(text);
    while (size > 0 && is_space(text[size - 1]))
        size--;
    if (size >= capacity)
        return -ENAMETOOLONG;
    *(char *)mempcpy(out, text, size) = '\0';
    return 0;
}

static int take_switch(const struct setting *setting, const char *text, void *field) {
    (void)setting;
    return parse_switch(text, field);
}

static int take_number(const struct setting *setting, const char *text, void *field) {
    return parse_u64(text, setting->min, setting->max, field);
}

/* The value is later rounded to a power of two, so MB and MiB need not differ. */
static int take_bytes(const struct setting *setting, const char *text, void *field) {
    static const char units[][4] = {"",  "B",  "B",   "K", "KB", "KiB",
                                    "M", "MB", "MiB", "G", "GB", "GiB"};
    uint64_t number;
    int r = scan_u64(&text, text + strlen(text), 10, &number);
    for (size_t i = 0; r == 0 && i < ELEMENTSOF(units); i++) {
        size_t shift = i / 3 * 10;
        if (!streq_nocase(text, units[i]))
            continue;
        if (number < setting->min || number > setting->max >> shift)
            return -ERANGE;
        *(uint64_t *)field = number << shift;
        return 0;
    }
    return r ?: -EINVAL;
}

static int take_text(const struct setting *setting, const char *text, void *field) {
    return trim(text, field, setting->size);
}

static int take_word(const char *const *words, const char *text, int *field) {
    for (int i = 0; words[i]; i++)
        if (streq_nocase(text, words[i])) {
            *field = i;
            return 0;
        }
    return -EINVAL;
}

static int take_log(const struct setting *setting, const char *text, void *field) {
    (void)setting;
    return take_word((const char *[]){"off", "error", "info", "debug", NULL}, text, field);
}

static int take_mode(const struct setting *setting, const char *text, void *field) {
    (void)setting;
    return take_word((const char *[]){MODE_NAMES, NULL}, text, field);
}

static int take_heap(const struct setting *setting, const char *text, void *field) {
    (void)setting;
    bool on;
    if (parse_switch(text, &on) == 0)
        *(enum heap_setting *)field = on ? HEAP_ON : HEAP_OFF;
    else if (streq_nocase(text, "inactive"))
        *(enum heap_setting *)field = HEAP_INACTIVE;
    else
        return -EINVAL;
    return 0;
}

static int take_allocator(const struct setting *setting, const char *text, void *field) {
    (void)setting;
    return take_word((const char *[]){"auto", "keep", NULL}, text, field);
}

static int take_history(const struct setting *setting, const char *text, void *field) {
    int64_t ns = 0;
    bool on = true;
    if (parse_duration(text, &ns) < 0 && (parse_switch(text, &on) < 0 || on))
        return -EINVAL;
    if (ns > (int64_t)setting->max * NS_PER_S)
        return -ERANGE;
    *(int64_t *)field = ns;
    return 0;
}

static int take_port(const struct setting *setting, const char *text, void *field) {
    (void)setting;
    uint64_t port;
    bool on;
    if (parse_u64(text, 0, UINT16_MAX, &port) == 0)
        *(int *)field = (int)port;
    else if (parse_switch(text, &on) == 0 && !on)
        *(int *)field = PORT_OFF;
    else
        return -EINVAL;
    return 0;
}

static int take_address(const struct setting *setting, const char *text, void *field) {
    (void)setting;
    text = streq_nocase(text, "localhost") ? "127.0.0.1" : text;
    return address_parse(text, field);
}

static int take_token(const struct setting *setting, const char *text, void *field) {
    (void)setting;
    /* All of the array is compared, so nothing of an earlier value may stay. */
    int r = trim(text, memset(field, 0, SETTING_TEXT_MAX), SETTING_TEXT_MAX);
    for (const char *c = field; r == 0 && *c; c++)
        if ((uint8_t)*c < ' ' || *c == 0x7f)
            r = -EINVAL;
    return r;
}

static int take_hosts(const struct setting *setting, const char *text, void *field) {
    static const char allowed[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.-_:[], ";
    return text[strspn(text, allowed)] ? -EINVAL : take_text(setting, text, field);
}

static int signal_by_name(const char *text) {
    uint64_t number = 0;
    if (parse_u64(text, 1, SIGRTMAX, &number) == 0)
        return (int)number;

    char name[16] = {0};
    if (strlen(text) >= sizeof name)
        return 0;
    for (size_t i = 0; text[i]; i++)
        name[i] = (char)(text[i] >= 'a' && text[i] <= 'z' ? text[i] - 'a' + 'A' : text[i]);
    const char *bare = startswith(name, "SIG") ?: name, *rest;
    if ((rest = startswith(bare, "RTMIN")) &&
        (!*rest || (*rest == '+' && parse_u64(rest + 1, 0, SIGRTMAX - SIGRTMIN, &number) == 0)))
        return SIGRTMIN + (int)number;
    if ((rest = startswith(bare, "RTMAX")) &&
        (!*rest || (*rest == '-' && parse_u64(rest + 1, 0, SIGRTMAX - SIGRTMIN, &number) == 0)))
        return SIGRTMAX - (int)number;
    for (int signal = 1; signal <= SIGSYS; signal++)
        if (streq(bare, sigabbrev_np(signal) ?: "?"))
            return signal;
    return 0;
}

static int take_signal(const struct setting *setting, const char *text, void *field) {
    (void)setting;
    /* Those that cannot be caught, that report faults, or that the profiler or glibc uses. */
    static const int refused[] = {0,       SIGKILL, SIGSTOP, SIGSEGV, SIGBUS,  SIGILL,    SIGFPE,
                                  SIGTRAP, SIGABRT, SIGSYS,  SIGPROF, SIGCHLD, SIGSTKFLT, SIGPIPE};
    int signal = signal_by_name(text);
    for (size_t i = 0; i < ELEMENTSOF(refused); i++)
        if (signal == refused[i] || (signal > SIGSYS && signal < SIGRTMIN))
            return -EINVAL;
    *(int *)field = signal;
    return 0;
}

#define FIELD(name) offsetof(struct settings, name), sizeof(((struct settings *)0)->name)
#define SWITCH "1 or 0 (or true, false, on, off, yes, no)"
#define PATH "a path of less than 4096 bytes"

static const struct setting table[] = {
    {"PROFHTTP_ENABLE", take_switch, FIELD(enable), SWITCH},
    {"LIBPROCESS_ENABLE_PROFILER", take_switch, FIELD(cpu_enabled), SWITCH},
    {"PROFHTTP_PORT", take_port, FIELD(port), "a port from 0 to 65535, or off"},
    {"PROFHTTP_BIND", take_address, FIELD(bind), "an IPv4 or IPv6 address", .governs_access = true},
    {"PROFHTTP_INSECURE", take_switch, FIELD(insecure), SWITCH},
    {"PROFHTTP_TOKEN", take_token, FIELD(token), "one line of less than 1024 bytes",
     .governs_access = true},
    {"PROFHTTP_TOKEN_FILE", take_text, FIELD(token_file), PATH, .governs_access = true},
    {"PROFHTTP_ALLOWED_HOSTS", take_hosts, FIELD(allowed_hosts), "host names, with commas between",
     .governs_access = true},
    {"PROFHTTP_ADDRESS_FILE", take_text, FIELD(address_file), PATH},
    {"PROFHTTP_LOG", take_log, FIELD(log), "off, error, info or debug"},
    {"PROFHTTP_HEAP", take_heap, FIELD(heap), "1, 0 or inactive"},
    {"PROFHTTP_ALLOCATOR", take_allocator, FIELD(allocator), "auto or keep"},
    {"PROFHTTP_HEAP_SAMPLE_BYTES", take_bytes, FIELD(heap_sample_bytes),
     "a number of bytes from 1 to 2^40, such as 4096, 64K or 4M", 1, UINT64_C(1) << 40},
    {"PROFHTTP_HISTORY", take_history, FIELD(history_ns),
     "a duration of up to 24h, such as 90s or 15m; or 0", 0, 86400},
    {"PROFHTTP_HISTORY_HZ", take_number, FIELD(history_hz), "a number from 1 to 1000", 1, 1000},
    {"PROFHTTP_HISTORY_WALL", take_switch, FIELD(history_wall), SWITCH},
    {"PROFHTTP_DUMP_DIR", take_text, FIELD(dump_dir), PATH},
    {"PROFHTTP_PYTHON", take_switch, FIELD(python), SWITCH},
    {"PROFHTTP_DUMPABLE", take_switch, FIELD(dumpable), SWITCH},
    {"PROFHTTP_CHILDREN", take_switch, FIELD(children), SWITCH},
    {"PROFHTTP_SIGNAL", take_signal, FIELD(signal),
     "a signal that is free to use, such as USR2, 12 or RTMIN+3"},
    {"PROFHTTP_OUTPUT", take_text, FIELD(output), PATH},
    {"PROFHTTP_MODE", take_mode, FIELD(mode), "cpu, wall, locks, object, heap or peak"},
    {"PROFHTTP_INTERVAL", take_number, FIELD(interval), "a number from 1 to 1000000000", 1,
     1000000000},
    {"PROFHTTP_TIMEOUT_S", take_number, FIELD(timeout_s), "seconds from 1 to 86400", 1, 86400},
    {"PROFHTTP_FILE_PREFIX", take_text, FIELD(file_prefix), PATH},
    {"PROFHTTP_RAW", take_switch, FIELD(raw), SWITCH},
};

/* The value if the entry of the environment sets that name, else NULL. */
static const char *value_of(const char *entry, const char *name) {
    const char *rest = startswith(entry, name);
    return rest && *rest == '=' ? rest + 1 : NULL;
}

const char *environment_get(char *const *environment, const char *name) {
    const char *value = NULL;
    for (; !value && *environment; environment++)
        value = value_of(*environment, name);
    return value;
}

/* For a Service named profhttp or profhttp-x, Kubernetes gives every pod of the namespace
 * NAME_SERVICE_HOST, NAME_SERVICE_PORT, NAME_PORT=tcp://..., NAME_PORT_6060_TCP_ADDR and the like.
 */
static bool is_from_kubernetes(const char *entry) {
    for (const char *at = entry, *rest; *at && *at != '='; at++) {
        if (startswith(at, "_SERVICE_HOST=") || startswith(at, "_SERVICE_PORT"))
            return true;
        if ((rest = startswith(at, "_PORT_")) && *rest >= '0' && *rest <= '9')
            return true;
        if ((rest = startswith(at, "_PORT=")))
            return startswith(rest, "tcp://") || startswith(rest, "udp://") ||
                   startswith(rest, "sctp://");
    }
    return false;
}

static void parse_entry(const char *entry, settings_complaint_fn *complain,
                        struct settings *settings) {
    if (is_from_kubernetes(entry))
        return;
    for (const struct setting *setting = table; setting < table + ELEMENTSOF(table); setting++) {
        const char *value = value_of(entry, setting->name);
        if (!value)
            continue;
        char text[PATH_MAX];
        int r = trim(value, text, sizeof text);
        if (r == 0 && text[0])
            r = setting->parse(setting, text, (char *)settings + setting->offset);
        settings->access_is_bad |= r < 0 && setting->governs_access;
        if (r < 0 && complain)
            complain(entry, strlen(setting->name), setting->takes, setting->governs_access);
        return;
    }
    if (complain && startswith(entry, "PROFHTTP_") && !value_of(entry, "PROFHTTP_TREE"))
        complain(entry, strcspn(entry, "="), NULL, false);
}

void settings_parse(char *const *environment, settings_complaint_fn *complain,
                    struct settings *settings) {
    settings->enable = settings->cpu_enabled = settings->children = settings->raw = true;
    settings->python = true;
    settings->port = PORT_UNSET;
    settings->bind = address_from_ipv4(htonl(INADDR_LOOPBACK));
    settings->log = LOG_INFO;
    settings->heap = HEAP_ON;
    settings->heap_sample_bytes = 512 * KIB;
    settings->timeout_s = 30;
    settings->history_ns = -1;
    settings->history_hz = 19;

    for (char *const *entry = environment; *entry; entry++)
        if (startswith(*entry, "PROFHTTP_") || startswith(*entry, "LIBPROCESS_"))
            parse_entry(*entry, complain, settings);

    settings->history_is_asked_for = settings->history_ns > 0;
    if (settings->history_ns < 0)
        settings->history_ns = 900 * NS_PER_S;
    settings->history_wall &= settings->history_ns > 0 && settings->cpu_enabled;
    if (settings->interval == 0)
        settings->interval = settings->mode == CAPTURE_OBJECT ? 100 : 10100;
    if (settings->signal && !settings->file_prefix[0])
        trim(environment_get(environment, "TMPDIR") ?: "", settings->file_prefix, PATH_MAX);
    if (settings->signal && !settings->file_prefix[0])
        trim("/tmp", settings->file_prefix, PATH_MAX);
}

int settings_parse_token(const char *text, struct settings *settings) {
    int r = take_token(NULL, text, settings->token);
    return r == 0 && !settings->token[0] ? -ENODATA : r;
}
