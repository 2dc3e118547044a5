/* A request and its response. Routes know nothing else of where a request came from: a socket, or
 * the port's owner. Our threads. */
#pragma once

#include <poll.h>
#include <sys/types.h>

#include "base/buffer.h"
#include "core/request/params.h"

#define TYPE_TEXT "text/plain; charset=utf-8"
#define TYPE_HTML "text/html; charset=utf-8"
#define TYPE_JSON "application/json"
#define TYPE_BINARY "application/octet-stream"

struct request {
    const char *method, *path, *query, *accept, *host; /* never NULL */
    struct buffer body;
    struct params params; /* of the query, then of a form */

    int client_fd;
    bool forwarded; /* by the port's owner, who is then the client */
    bool is_piece;  /* this process's part of a pid=all request: answer with unnamed pprof */
    bool has_slow_place;
    bool has_probed;  /* the client sends no more, and has got the first byte of its answer */
    bool needs_times; /* of each sample: set before a profile is collected */
    bool over_tree;   /* pid=all */
    int64_t late_ns;  /* by how much this piece starts after the others */
    const char *owner_objects; /* of a piece: what the owner can name without opening a path */

    /* If set, it is called about once a second during slow work, to tell the client that this
     * process is not hung. */
    void (*show_life)(const struct request *request);
    int64_t last_sign_ns;
};

/* Holds no pointer but the body's, so that it can be sent from one process to another. */
struct response {
    int status;
    char content_type[96];
    char filename[64];  /* makes it an attachment */
    char policy[512];   /* Content-Security-Policy; if empty, one that allows nothing */
    char allow[32];     /* of a 405 */
    char ignored[128];  /* the names of the parameters that had no effect */
    char process[64];   /* of a piece: the name of the process */
    struct error error; /* what a route that returns a negative errno has to say */
    struct buffer body;
};

/* Fills in the response, or returns a negative errno, which picks the status: EINVAL, EPERM and
 * ENOTSUP 400, EACCES 403, ENOENT and ESRCH 404, EBUSY 409, EFBIG 413, EAGAIN 503, ETIMEDOUT 504.
 */
typedef int route_fn(struct request *request, struct response *response);

/* The answer that takes no memory to give. */
extern const struct response response_no_memory;

void request_done(struct request *request);
void response_done(struct response *response);

/* Status 200, with the body as it stands. Returns the body's status. */
int respond(struct response *response, const char *content_type);

/* The same for a body of JSON, which it ends with a newline. */
int respond_json(struct response *response);

/* Replaces all of the response with an error. */
void respond_error(struct response *response, int status, const char *message);
void respond_errno(struct response *response, int code);

/* Waits for the deadline, for fd (or -1) to be readable, or to be told to hurry. -ECANCELED if the
 * client has gone. */
int request_wait(struct request *request, int64_t deadline, int fd);

/* What to poll for, to hear that the client may have gone. */
struct pollfd request_watch(const struct request *request);

/* Whether the client has gone; a symbol_scope's cancelled. */
bool request_cancelled(void *request);

/* Only so many requests may take long at once, so that threads are left for the quick ones.
 * -EAGAIN if no place is free. */
int request_take_slow_place(struct request *request, struct error *error);
void request_leave_slow_place(struct request *request);

/* Every request in progress is counted, so that they can be ended when the program exits or our
 * threads must stop. */
void requests_init(void);
void requests_start(void);
void request_begins(void);
void request_ends(void);

/* Ends every wait, and waits, until the deadline at most, for the answers to be sent. */
void requests_hurry(int64_t deadline);

/* Readable while requests are to hurry. */
int requests_hurry_fd(void);

/* After this every request counts as cancelled. */
void requests_cancel(void);
