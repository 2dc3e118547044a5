/* The PROFHTTP_* variables. Parsing allocates nothing and ignores the locale, since it runs inside
 * the program's first malloc. */
#pragma once

#include <limits.h>

#include "base/address.h"
#include "settings/modes.h"

#define PORT_DEFAULT 6060
#define PORT_OFF (-1)
#define PORT_UNSET (-2)
#define SETTING_TEXT_MAX 1024

enum log_level {
    LOG_OFF,
    LOG_ERROR,
    LOG_INFO,
    LOG_DEBUG
};
enum heap_setting {
    HEAP_OFF,
    HEAP_ON,
    HEAP_INACTIVE
};
enum allocator_setting {
    ALLOCATOR_AUTO,
    ALLOCATOR_KEEP
};
struct settings {
    bool enable, cpu_enabled, insecure, children, raw, dumpable, python;
    bool access_is_bad; /* a setting that governs access has a bad value: no server */
    int port;           /* 0 for any */
    struct in6_addr bind;
    int signal; /* 0 for none */
    enum log_level log;
    enum heap_setting heap;
    enum allocator_setting allocator;
    int mode; /* see modes.h */
    int64_t history_ns;
    bool history_is_asked_for, history_wall;
    uint64_t history_hz, heap_sample_bytes, interval, timeout_s;
    char token[SETTING_TEXT_MAX], allowed_hosts[SETTING_TEXT_MAX];
    char token_file[PATH_MAX], address_file[PATH_MAX], output[PATH_MAX], file_prefix[PATH_MAX];
    char dump_dir[PATH_MAX];
};

/* Gets the name, cut at size, and a phrase for what it takes; NULL for an unknown name. */
typedef void settings_complaint_fn(const char *name, size_t size, const char *takes,
                                   bool governs_access);

/* settings starts zeroed. complain may be NULL. */
void settings_parse(char *const *environment, settings_complaint_fn *complain,
                    struct settings *settings);

/* A token as a variable or a file holds it, with the spaces around it. */
int settings_parse_token(const char *text, struct settings *settings);

/* getenv() for the given environment: programs such as bash replace that function. */
const char *environment_get(char *const *environment, const char *name);
