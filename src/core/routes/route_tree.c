/* The processes of the tree. In the port's owner. */
#include "abi/host.h"
#include "base/json_writer.h"
#include "core/procfs/own_name.h"
#include "core/procfs/proc.h"
#include "core/routes/handlers.h"

/* Writes the members of the object that stands for one process. */
typedef void describe_fn(const struct request *request, pid_t pid, const struct proc_stat *stat,
                         struct json_writer *json);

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
    struct json_writer json = {.out = &response->body, .outer_comma = ",\n"};
    json_begin_array(&json, NULL);
    for (size_t i = 0; i < count; i++) {
        struct proc_stat stat = {0};
        if (has_proc)
            proc_read_stat(members[i].pid, 0, &stat);
        if (members[i].pid == getpid()) {
            proc_own_name(stat.name);
            stat.parent = getppid();
        }
        json_begin_object(&json, NULL);
        describe(request, members[i].pid, &stat, &json);
        json_end_object(&json);
    }
    json_end_array(&json);
    return respond_json(response);
}

/* Puts spaces for the NULs, and drops those at the end: programs that set their title pad it. */
static void join_arguments(struct buffer *cmdline) {
    for (size_t i = 0; i < cmdline->size; i++)
        if (cmdline->data[i] == '\0')
            cmdline->data[i] = ' ';
    while (cmdline->size > 0 && cmdline->data[cmdline->size - 1] == ' ')
        buffer_truncate(cmdline, cmdline->size - 1);
}

static void describe_process(const struct request *request, pid_t pid, const struct proc_stat *stat,
                             struct json_writer *json) {
    (void)request;
    _cleanup_(buffer_done) struct buffer cmdline = {0};
    bool is_in_proc = stat->name[0] != '\0';
    if (is_in_proc && proc_read_cmdline(pid, &cmdline) == -ENOMEM)
        json->out->failed = true;
    join_arguments(&cmdline);

    int64_t cpu_ns = proc_cpu_ns(pid);
    json_write_number(json, "pid", pid);
    json_write_number(json, "ppid", stat->parent);
    json_write_text(json, "name", stat->name);
    json_write_text(json, "cmdline", buffer_text(&cmdline));
    json_write_seconds(json, "cpu_seconds", MAX(cpu_ns, 0));
    json_write_number(json, "resident_bytes", stat->resident_bytes);
}

int route_processes(struct request *request, struct response *response) {
    return list(request, describe_process, response);
}

/* The target is the request's Host: the scraper has just reached us by it, through any proxy. */
static void describe_target(const struct request *request, pid_t pid, const struct proc_stat *stat,
                            struct json_writer *json) {
    json_begin_array(json, "targets");
    json_write_text(json, NULL, request->host);
    json_end_array(json);
    json_begin_object(json, "labels");
    json_write_quoted_number(json, "__param_pid", pid);
    json_write_quoted_number(json, "pid", pid);
    json_write_text(json, "process", stat->name);
    json_end_object(json);
}

int route_targets(struct request *request, struct response *response) {
    if (!request->host[0])
        return error_set(&response->error, -EINVAL, "/targets needs a Host header to give back");
    return list(request, describe_target, response);
}
