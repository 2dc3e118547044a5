/* The list command. A profiled process has a thread named "profhttp:PORT", or "profhttp:off". */
#include <glob.h>
#include <netinet/tcp.h>
#include <stdio.h>

#include "base/address.h"
#include "base/file.h"
#include "base/number.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/report.h"

#define THREAD_PREFIX "profhttp:"
#define COMMAND_WIDTH 200

DEFINE_CLEANUP(FILE *, fclose)

/* A file of a thread, whose folder still answers after the main thread has ended. A process may end
 * at any time, so a failure leaves the text empty. */
static const char *read_proc(const char *task, const char *name, struct buffer *out) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s%s", task, name);
    buffer_truncate(out, 0);
    file_read(path, 64 * KIB, out);
    return buffer_text(out);
}

/* By the real user: the owner of its files in /proc is root once a process has changed its user. */
static bool is_ours(const char *task) {
    _cleanup_(buffer_done) struct buffer status = {0};
    const char *field = strstr(read_proc(task, "status", &status), "\nUid:");
    return field && strtoul(field + strlen("\nUid:"), NULL, 10) == getuid();
}

/* The kernel writes an address as one or four words, each in eight hexadecimal digits. */
static struct in6_addr parse_address(const char *text) {
    struct in6_addr address = {0};
    size_t count = MIN(strcspn(text, ":") / 8, 4);
    for (size_t i = 0; i < count; i++) {
        uint64_t word = 0;
        scan_u64(&text, text + 8, 16, &word);
        address.s6_addr32[i] = word;
    }
    return count == 1 ? address_from_ipv4(address.s6_addr32[0]) : address;
}

/* Lines are "N: ADDRESS:PORT PEER:PORT STATE ...", in hexadecimal. */
static bool find_listener(const char *task, const char *name, uint64_t port,
                          struct in6_addr *address) {
    char path[PATH_MAX], line[256];
    snprintf(path, sizeof path, "%snet/%s", task, name);
    _cleanup_(fclosep) FILE *table = fopen(path, "re");
    while (table && fgets(line, sizeof line, table)) {
        char *start = strstr(line, ": "), *cursor = start;
        unsigned long fields[5] = {0};
        for (size_t i = 0; cursor && *cursor && i < ELEMENTSOF(fields); i++)
            fields[i] = strtoul(cursor + 1, &cursor, 16);
        if (start && fields[1] == port && fields[4] == TCP_LISTEN) {
            *address = parse_address(start + 2);
            return true;
        }
    }
    return false;
}

static void append_row(struct buffer *rows, long pid, const char *task, const char *port_text) {
    char url[URL_SIZE] = "-";
    uint64_t port;
    if (parse_u64(port_text, 1, UINT16_MAX, &port) == 0) {
        struct in6_addr address = IN6ADDR_ANY_INIT;
        if (!find_listener(task, "tcp", port, &address))
            find_listener(task, "tcp6", port, &address);
        address_url(address, port, url, sizeof url);
    }

    _cleanup_(buffer_done) struct buffer command = {0};
    read_proc(task, "cmdline", &command);
    buffer_truncate(&command, COMMAND_WIDTH);
    while (command.size > 0 && command.data[command.size - 1] == '\0')
        command.size--;
    for (size_t i = 0; i < command.size; i++)
        if (strchr("\t\n", command.data[i]))
            command.data[i] = ' ';
    buffer_printf(rows, "%7ld  %-23s  ", pid, url);
    text_append_plain(rows, buffer_text(&command));
    buffer_putc(rows, '\n');
}

static int compare_paths(const void *a, const void *b) {
    return strverscmp(*(char *const *)a, *(char *const *)b);
}

int command_list(const struct options *options) {
    _cleanup_(globfree) glob_t tasks = {0};
    if (glob("/proc/[1-9]*/task/[1-9]*/", GLOB_NOSORT, NULL, &tasks) != 0) {
        report("Cannot see any process: is /proc mounted?");
        return EXIT_FAILURE;
    }
    qsort(tasks.gl_pathv, tasks.gl_pathc, sizeof *tasks.gl_pathv, compare_paths);

    _cleanup_(buffer_done) struct buffer rows = {0}, name = {0};
    long listed = getpid();
    for (size_t i = 0; i < tasks.gl_pathc; i++) {
        const char *task = tasks.gl_pathv[i];
        long pid = strtol(task + strlen("/proc/"), NULL, 10);
        if (pid == listed || pid == getpid() ||
            !startswith(read_proc(task, "comm", &name), THREAD_PREFIX))
            continue;
        buffer_truncate(&name, strcspn(name.data, "\n"));
        const char *port = name.data + strlen(THREAD_PREFIX);
        if (options->all_users || is_ours(task))
            append_row(&rows, pid, task, port);
        listed = pid;
    }
    if (rows.failed)
        return report_failure(NULL, NULL, -ENOMEM);
    if (rows.size > 0)
        printf("%7s  %-23s  %s\n%s", "PID", "URL", "COMMAND", rows.data);
    else
        report("No process%s is being profiled.",
               options->all_users ? "" : " of yours (see --all)");
    return EXIT_SUCCESS;
}
