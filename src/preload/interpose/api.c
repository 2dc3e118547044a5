#include "preload/interpose/api.h"

#include <arpa/inet.h>
#include <stdio.h>

#include "preload/runtime/process.h"
#include "preload/sampler/threads.h"

int server_url(char *url, size_t size) {
    if (!process.active || process.tree.port == 0)
        return -ENOENT;
    char host[INET_ADDRSTRLEN] = "127.0.0.1";
    if (process.settings.bind.s_addr != INADDR_ANY)
        inet_ntop(AF_INET, &process.settings.bind, host, sizeof host);
    int length = snprintf(url, size, "http://%s:%d/", host, (int)process.tree.port);
    return (size_t)length < size ? length : -ERANGE;
}

_export_ int profhttp_get_url(char *url, size_t size) {
    return process.active ? server_url(url, size) : -ENOTSUP;
}

_export_ int profhttp_set_label(const char *key, const char *value) {
    static const char reserved[][8] = {"", "thread", "tid", "pid", "process", "state", "syscall"};
    if (!process.active)
        return -ENOTSUP;
    for (size_t i = 0; i < ELEMENTSOF(reserved); i++)
        if (!key || streq(key, reserved[i]))
            return -EINVAL;
    return thread_set_label(key, value && value[0] ? value : NULL);
}

_export_ int profhttp_clear_labels(void) {
    return thread_set_label(NULL, NULL);
}
