#include "core/server/head.h"

#include <strings.h>
#include <sys/socket.h>

#include "base/macro.h"

#define CHUNKED "chunked"

enum progress {
    UNWATCHED,
    IN_HEAD,
    AT_BODY
};

static _Thread_local struct {
    enum progress progress;
    bool says_chunked; /* anywhere, which is close enough */
    char last_bytes[sizeof CHUNKED];
} head;

void head_begins(void) {
    memset(&head, 0, sizeof head);
    head.progress = IN_HEAD;
}

/* How many of these next bytes civetweb may have. The head ends where civetweb takes it to. */
static size_t scan(const char *bytes, size_t size) {
    char *last = head.last_bytes;
    for (size_t i = 0; i < size; i++) {
        memmove(last, last + 1, strlen(CHUNKED) - 1);
        last[strlen(CHUNKED) - 1] = bytes[i];
        head.says_chunked |= strcasecmp(last, CHUNKED) == 0;
        if (bytes[i] == '\n' && (endswith(last, "\r\n\r\n") || endswith(last, "\n\n"))) {
            /* Stray bytes after any other request would stay unread, and reset the connection. */
            head.progress = head.says_chunked ? AT_BODY : UNWATCHED;
            return head.says_chunked ? i + 1 : size;
        }
    }
    return size;
}

ssize_t head_receive(int fd, void *bytes, size_t size, int flags) {
    if (head.progress == IN_HEAD) {
        ssize_t waiting = recvfrom(fd, bytes, size, flags | MSG_PEEK, NULL, NULL);
        if (waiting <= 0)
            return waiting;
        size = scan(bytes, waiting);
    } else {
        head.progress = UNWATCHED;
    }
    return recvfrom(fd, bytes, size, flags, NULL, NULL);
}

bool head_ends(void) {
    bool is_at_body = head.progress == AT_BODY;
    head.progress = UNWATCHED;
    return is_at_body;
}
