#include "lib/profile/remarks.h"

#include <stdio.h>

#include "base/clock.h"

#define RATE_REACHED "Rate reached (Hz): "
#define SAMPLING_TIME "Sampling time (s): "

void remarks_done(struct remarks *remarks) {
    for (size_t i = 0; i < remarks->count; i++)
        free(remarks->items[i].text);
}

static void add(struct remarks *remarks, const char *text, pid_t pid, bool counts) {
    struct remark *remark = remarks->items, *end = remark + remarks->count;
    while (remark < end && !streq(remark->text, text))
        remark++;
    if (remark == end) {
        /* Half of the room is for warnings alone. */
        size_t room = pid == 0 || startswith(text, COMMENT_WARNING) ? REMARKS_MAX : REMARKS_MAX / 2;
        char *copy = remarks->count < room ? strdup(text) : NULL;
        remarks->overflowed |= !copy;
        if (!copy)
            return;
        *remark = (struct remark){copy, pid};
        remarks->count++;
    }
    remark->count++;
    remark->counts |= counts;
}

static void add_share(struct remarks *remarks, struct share share) {
    remarks->total += share.weight;
    for (size_t i = 0; i < REMARKS_SHARES_MAX; i++) {
        struct share *place = &remarks->shares[i], displaced = *place;
        /* A process gives two profiles if it calls exec. */
        if (place->pid == share.pid) {
            place->weight += share.weight;
            return;
        }
        if (share.weight > place->weight) {
            *place = share;
            share = displaced;
        }
    }
}

static void write_shares(const struct remarks *remarks, struct profile *merged) {
    char list[REMARKS_SHARES_MAX * 32] = "", *end = list;
    for (size_t i = 0; i < REMARKS_SHARES_MAX && remarks->shares[i].weight > 0; i++)
        end += sprintf(end, "%spid=%d (%.0f%%)", i > 0 ? ", " : "", remarks->shares[i].pid,
                       100 * remarks->shares[i].weight / remarks->total);
    if (list[0] && remarks->profile_count > 1)
        profile_comment(merged, COMMENT_HEAVIEST ": %s", list);
}

void remarks_take(struct remarks *remarks, struct profile *profile, pid_t pid) {
    add_share(remarks, (struct share){pid, profile_weight(profile)});
    int64_t weight = 0;
    for (size_t i = 0; i < profile->sample_count && profile->type_count > 0; i++)
        weight = add_saturated(weight, sample_values(profile, i)[0]);
    if (weight > remarks->heaviest) {
        remarks->heaviest = weight;
        remarks->rate[0] = '\0';
    }
    for (size_t i = 0; i < profile->comment_count; i++) {
        const char *text = profile_text(profile, profile->comments[i]);
        /* These two differ with every short life. */
        if (startswith(text, RATE_REACHED) && weight >= remarks->heaviest)
            snprintf(remarks->rate, sizeof remarks->rate, "%s", text);
        if (startswith(text, COMMENT_HISTORY))
            remarks->is_of_history = true;
        else if (!startswith(text, RATE_REACHED) && !startswith(text, SAMPLING_TIME))
            add(remarks, text, pid, profile->sample_count > 0);
    }
    profile->comment_count = 0;
    remarks->profile_count++;
}

void remarks_warn(struct remarks *remarks, const char *text) {
    add(remarks, text, 0, true);
}

static void write_remark(const struct remark *remark, struct profile *merged) {
    const char *warning = startswith(remark->text, COMMENT_WARNING);
    char others[48] = "";
    if (remark->count > 1)
        snprintf(others, sizeof others, " and %zu more", remark->count - 1);
    if (warning)
        profile_comment(merged, COMMENT_WARNING "process %d%s: %s", remark->first, others, warning);
    else
        profile_comment(merged, "Process %d%s: %s", remark->first, others, remark->text);
}

void remarks_write(const struct remarks *remarks, struct profile *merged) {
    if (merged->duration_ns > 0)
        profile_comment(merged, SAMPLING_TIME "%.1f", (double)merged->duration_ns / NS_PER_S);
    if (remarks->is_of_history)
        profile_comment_history(merged);
    write_shares(remarks, merged);
    for (const struct remark *remark = remarks->items; remark < remarks->items + remarks->count;
         remark++) {
        if (remark->first == 0)
            profile_comment(merged, COMMENT_WARNING "%s", remark->text);
        else if (remark->count >= remarks->profile_count)
            profile_comment(merged, "%s", remark->text);
        else if (remark->counts)
            write_remark(remark, merged);
    }
    if (remarks->rate[0])
        profile_comment(merged, "%s", remarks->rate);
    if (remarks->overflowed)
        profile_comment(merged, "%smore was said of single processes than is shown here",
                        remarks->count == REMARKS_MAX ? COMMENT_WARNING : "Note: ");
}
