/* The deadlocks of a process or a tree, as a list of sentences. */
#include "base/json_writer.h"
#include "core/locks/sentences.h"
#include "core/routes/deliver.h"
#include "core/routes/handlers.h"
#include "core/sources/threads.h"

/* A thread dump, or an empty one if it would show no deadlock. */
static int collect(struct request *request, const void *unused, struct error *error,
                   struct profile **out) {
    (void)request, (void)unused;
    return capture_threads_if_deadlocked(error, out);
}

/* In a tree, a warning may start with the process that it is about. */
static int write_sentences(const struct profile *dump, struct error *error, struct buffer *out) {
    const char *marker = DEADLOCK_WARNING + strlen(COMMENT_WARNING), *obstacle = NULL;
    bool has_deadlock = false;
    struct json_writer json = {.out = out};
    json_begin_array(&json, NULL);
    for (size_t i = 0; i < dump->comment_count; i++) {
        const char *warning = startswith(profile_text(dump, dump->comments[i]), COMMENT_WARNING);
        if (warning && strstr(warning, marker)) {
            json_write_text(&json, NULL, startswith(warning, marker) ?: warning);
            has_deadlock = true;
        } else if (warning && startswith(warning, "process ")) {
            obstacle = warning;
        }
    }
    json_end_array(&json);
    /* An empty list must mean that there is none. */
    if (obstacle && !has_deadlock)
        return error_set(error, -ENOTSUP, "%s", obstacle);
    return buffer_status(out);
}

int route_deadlocks(struct request *request, struct response *response) {
    static const struct format list = {"json", ".json", TYPE_JSON, .write = write_sentences};
    return deliver(request, &(struct delivery){collect, NULL, "deadlocks", .format = &list},
                   response);
}
