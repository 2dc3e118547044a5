#include "preload/interpose/api.h"

#include "preload/runtime/process.h"
#include "preload/sampler/threads.h"

int server_url(char *url, size_t size) {
    if (!process.active || process.tree.port == 0)
        return -ENOENT;
    return address_url(process.settings.bind, process.tree.port, url, size);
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
