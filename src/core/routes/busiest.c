#include "core/routes/busiest.h"

#include <errno.h>

#include "abi/host.h"
#include "base/clock.h"
#include "core/procfs/proc.h"

#define NAMED_MAX 5
#define LEAD_MIN (200 * NS_PER_MS)
#define ADVICE "add one of those to the URL, or pid=all"

int busiest_init(struct busiest *busiest) {
    _cleanup_(freep) struct tree_member *members = malloc(TREE_MEMBERS_MAX * sizeof *members);
    size_t count = members ? host->tree_list(members) : 0;
    *busiest = (struct busiest){calloc(count + 1, sizeof *busiest->processes), count};
    if (!members || !busiest->processes)
        return -ENOMEM;
    for (size_t i = 0; i < count; i++)
        busiest->processes[i] = (struct busy_process){members[i].pid, proc_cpu_ns(members[i].pid)};
    return 0;
}

void busiest_done(struct busiest *busiest) {
    free(busiest->processes);
}

static int by_cpu(const void *a, const void *b) {
    int64_t left = ((const struct busy_process *)a)->cpu_ns;
    int64_t right = ((const struct busy_process *)b)->cpu_ns;
    return (left < right) - (left > right);
}

static void list_first(const struct busiest *sorted, struct buffer *list) {
    for (size_t i = 0; i < MIN(sorted->count, NAMED_MAX); i++) {
        const struct busy_process *process = &sorted->processes[i];
        struct proc_stat stat;
        proc_read_stat(process->pid, 0, &stat);
        buffer_printf(list, "%spid=%d (%s, %.2f s)", i > 0 ? ", " : "", process->pid, stat.name,
                      (double)MAX(process->cpu_ns, 0) / NS_PER_S);
    }
}

/* `since` says over which time the others' CPU time is counted; `if_alone` is the advice for a
 * process that has no others. */
static void advise(const struct busiest *before, const char *since, const char *if_alone,
                   struct profile *profile) {
    _cleanup_(busiest_done) struct busiest now;
    if (busiest_init(&now) < 0)
        return;
    for (size_t i = 0; i < now.count; i++)
        for (size_t k = 0; k < before->count; k++)
            if (before->processes[k].pid == now.processes[i].pid)
                now.processes[i].cpu_ns -= before->processes[k].cpu_ns;
    qsort(now.processes, now.count, sizeof *now.processes, by_cpu);

    int64_t own_ns = 0;
    for (size_t i = 0; i < profile->sample_count; i++)
        own_ns += sample_values(profile, i)[1];
    if (own_ns > 0 && own_ns * 20 > now.processes[0].cpu_ns)
        return;

    _cleanup_(buffer_done) struct buffer list = {0};
    list_first(&now, &list);
    if (now.count > 0)
        profile_comment(
            profile,
            "Warning: this process used %s CPU time; the busiest of its tree%s were %s; " ADVICE,
            own_ns > 0 ? "little" : "no", since, buffer_text(&list));
    else
        profile_comment(profile, "Warning: %s; /profile/wall shows what it waits for", if_alone);
}

void busiest_advise(struct busiest *before, struct profile *profile) {
    advise(before, "", "this process used no CPU time", profile);
}

void busiest_advise_of_history(struct profile *profile) {
    /* Only of the present do we know how much the others have used, so this is for an idle one. */
    if (profile->sample_count <= 2)
        advise(&(struct busiest){0}, ", since they started,",
               "this process used too little CPU time in this range to be sampled", profile);
}

static bool has_advice(const struct profile *profile) {
    for (size_t i = 0; i < profile->comment_count; i++)
        if (strstr(profile_text(profile, profile->comments[i]), ADVICE))
            return true;
    return false;
}

void busiest_advise_if_outworked(struct profile *profile) {
    _cleanup_(busiest_done) struct busiest others = {0};
    if (has_advice(profile) || busiest_init(&others) < 0)
        return;
    int64_t lead = host->own_cpu_ns() - clock_ns(CLOCK_PROCESS_CPUTIME_ID);
    for (size_t i = 0; i < others.count; i++)
        lead += MAX(others.processes[i].cpu_ns, 0);
    if (lead < LEAD_MIN)
        return;
    qsort(others.processes, others.count, sizeof *others.processes, by_cpu);
    _cleanup_(buffer_done) struct buffer list = {0};
    list_first(&others, &list);
    profile_comment(profile,
                    "Warning: this shows process %d alone; the others of its tree have used more "
                    "CPU time, above all %s; " ADVICE,
                    getpid(), buffer_text(&list));
}
