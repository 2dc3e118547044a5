/* The processes of the tree. In the port's owner. */
#include "abi/host.h"
#include "base/text.h"
#include "core/procfs/proc.h"
#include "core/record/record_file.h"
#include "core/routes/routes.h"

typedef void describe_fn(const struct request *request, pid_t pid, const struct proc_stat *stat,
                         struct buffer *out);

static int by_pid(const void *a, const void *b) {
    return ((const struct tree_member *)a)->pid - ((const struct tree_member *)b)->pid;
}

static int list(const struct request *request, describe_fn *describe, struct response *response) {
    _cleanup_(freep) struct tree_member *members = malloc((TREE_MEMBERS_MAX + 1) * sizeof *members);
    if (!members)
        return -ENOMEM;
    size_t count = host->tree_list(members);
    members[count++].pid = getpid();
    qsort(members, count, sizeof *members, by_pid);

    bool has_proc = proc_is_usable();
    for (size_t i = 0; i < count; i++) {
        struct proc_stat stat = {0};
        if (has_proc)
            proc_read_stat(members[i].pid, 0, &stat);
        if (members[i].pid == getpid()) {
            record_process_name(stat.name);
            stat.parent = getppid();
        }
        buffer_puts(&response->body, i > 0 ? ",\n" : "[");
        describe(request, members[i].pid, &stat, &response->body);
    }
    buffer_puts(&response->body, "]\n");
    return respond(response, TYPE_JSON);
}

static void describe_process(const struct request *request, pid_t pid, const struct proc_stat *stat,
                             struct buffer *out) {
    (void)request;
    _cleanup_(buffer_done) struct buffer cmdline = {0};
    out->failed |= stat->name[0] && proc_read_cmdline(pid, &cmdline) == -ENOMEM;
    /* Programs that set their title pad it. */
    while (cmdline.size > 0 && strchr(" ", cmdline.data[cmdline.size - 1]))
        buffer_truncate(&cmdline, cmdline.size - 1);
    for (size_t i = 0; i < cmdline.size; i++)
        cmdline.data[i] = cmdline.data[i] ?: ' ';

    int64_t cpu_ns = proc_cpu_ns(pid);
    buffer_printf(out, "{\"pid\":%d,\"ppid\":%d,\"name\":", pid, stat->parent);
    text_append_json(out, stat->name);
    buffer_puts(out, ",\"cmdline\":");
    text_append_json(out, buffer_text(&cmdline));
    buffer_printf(out, ",\"cpu_seconds\":%.3f,\"resident_bytes\":%zu}",
                  (double)MAX(cpu_ns, 0) / NS_PER_S, stat->resident_bytes);
}

int route_processes(struct request *request, struct response *response) {
    return list(request, describe_process, response);
}

/* The address that reached us is the one that will reach us again. */
static void describe_target(const struct request *request, pid_t pid, const struct proc_stat *stat,
                            struct buffer *out) {
    buffer_puts(out, "{\"targets\":[");
    text_append_json(out, request->host);
    buffer_printf(out, "],\"labels\":{\"__param_pid\":\"%d\",\"pid\":\"%d\",\"process\":", pid,
                  pid);
    text_append_json(out, stat->name);
    buffer_puts(out, "}}");
}

int route_targets(struct request *request, struct response *response) {
    if (!request->host[0])
        return error_set(&response->error, -EINVAL, "/targets needs a Host header to give back");
    return list(request, describe_target, response);
}
