#include "lib/evidence/page.h"

#include <stdio.h>

#include "base/clock.h"
#include "base/text.h"
#include "base/time_text.h"
#include "lib/format/assets.h"
#include "lib/format/writer.h"

/* The viewBox of the chart in assets/postmortem/chart.html. */
#define CHART_WIDTH 1000
#define CHART_HEIGHT 100

/* A heap dump adds a point at any moment. Between two that are close, CPU use is mere noise. */
#define CPU_SPAN_MIN (500 * NS_PER_MS)
#define CPU_SPAN_POINTS_MAX 128

/* These give a negative number if it is not known. */
typedef double value_fn(const struct history_point *points, size_t position);

static double resident_at(const struct history_point *points, size_t position) {
    return (double)points[position].resident_bytes;
}

static double heap_at(const struct history_point *points, size_t position) {
    return (double)points[position].heap_bytes;
}

static double cores_at(const struct history_point *points, size_t position) {
    if (position == 0)
        return -1;
    const struct history_point *point = &points[position], *earlier = point - 1;
    while (earlier > points && point - earlier < CPU_SPAN_POINTS_MAX &&
           point->time_ns - earlier->time_ns < CPU_SPAN_MIN)
        earlier--;
    return (double)MAX(point->cpu_ns - earlier->cpu_ns, 0) /
           (double)(point->time_ns - earlier->time_ns);
}

static const struct chart {
    const char *title, *unit;
    value_fn *value;
} charts[] = {
    {"Resident memory", "bytes", resident_at},
    {"Live heap", "bytes", heap_at},
    {"CPU", "cores", cores_at},
};

static struct amount chart_amount(const struct chart *chart, double value) {
    if (streq(chart->unit, "bytes"))
        return text_amount(value, chart->unit, 0);
    struct amount amount;
    snprintf(amount.text, sizeof amount.text, "%.2f %s", value, chart->unit);
    return amount;
}

/* In steps. Memory stays as it is until the next point, while CPU use is known for the time before
 * a point. A slope would make up a trend for the times in which the process was idle. */
static void draw_outline(const struct evidence *evidence, const struct chart *chart, double highest,
                         struct buffer *out) {
    const struct history_point *points = evidence->points;
    double span = (double)(evidence_last_point(evidence).time_ns - points[0].time_ns);
    buffer_printf(out, "M0 %d", CHART_HEIGHT);
    for (size_t i = 0; i < evidence->point_count; i++) {
        double value = MAX(chart->value(points, i), 0);
        double x = CHART_WIDTH * (double)(points[i].time_ns - points[0].time_ns) / MAX(span, 1);
        double y = CHART_HEIGHT * (1 - value / highest);
        if (chart->value == cores_at)
            buffer_printf(out, "V%.1fH%.1f", y, x);
        else
            buffer_printf(out, "H%.1fV%.1f", x, y);
    }
    buffer_printf(out, "V%d", CHART_HEIGHT);
}

static int append_chart(const struct evidence *evidence, const struct chart *chart,
                        struct buffer *out) {
    double highest = -1, last = -1;
    for (size_t i = 0; i < evidence->point_count; i++) {
        double value = chart->value(evidence->points, i);
        highest = MAX(highest, value);
        last = value >= 0 ? value : last;
    }
    if (highest <= 0)
        return 0;
    _cleanup_(buffer_done) struct buffer outline = {0};
    draw_outline(evidence, chart, highest, &outline);
    int64_t to_real_ns = evidence->progress.to_real_ns;
    struct time_text from = time_text(evidence->points[0].time_ns + to_real_ns);
    struct time_text to = time_text(evidence_last_point(evidence).time_ns + to_real_ns);
    struct amount highest_text = chart_amount(chart, highest);
    struct amount last_text = chart_amount(chart, last);
    const struct template_field fields[] = {{"title", chart->title},
                                            {"highest", highest_text.text},
                                            {"last", last_text.text},
                                            {"outline", outline.data},
                                            {"from", from.text},
                                            {"to", to.text},
                                            {0}};
    return buffer_status(&outline) ?: template_fill("chart.html", fields, out);
}

/* Unlike a field of text it keeps its line ends, without which the policy refuses its script. */
static int write_as_attribute(const struct profile *profile, struct error *error,
                              struct buffer *out) {
    _cleanup_(buffer_done) struct buffer page = {0};
    int r = html_write(profile, error, &page);
    for (char *rest = page.data; r == 0 && rest;) {
        text_append_markup(out, strsep(&rest, "\n"));
        buffer_putc(out, '\n');
    }
    return r ?: buffer_status(out);
}

static int append_section(const struct page_section *section, struct error *error,
                          struct buffer *out) {
    _cleanup_(buffer_done) struct buffer viewer = {0};
    int r = section->profile ? write_as_attribute(section->profile, error, &viewer) : 0;
    const struct template_field fields[] = {{"title", section->title},
                                            {"viewer", viewer.data},
                                            {"absence", section->absence.message},
                                            {0}};
    return r ?: template_fill("section.html", fields, out);
}

int evidence_page_write(const struct evidence *evidence, const struct page_section *sections,
                        size_t section_count, struct error *error, struct buffer *out) {
    _cleanup_(buffer_done) struct buffer drawn = {0}, viewers = {0};
    int r = 0;
    for (size_t i = 0; r == 0 && i < ELEMENTSOF(charts); i++)
        r = append_chart(evidence, &charts[i], &drawn);
    for (size_t i = 0; r == 0 && i < section_count; i++)
        r = append_section(&sections[i], error, &viewers);
    if (r < 0)
        return r;

    const struct evidence_process *process = &evidence->process;
    char pid[16], parent[16];
    snprintf(pid, sizeof pid, "%d", process->pid);
    snprintf(parent, sizeof parent, "%d", process->parent);
    struct time_text started = time_text(process->started_ns + evidence->progress.to_real_ns);
    struct time_text ends = time_text(evidence_end_ns(evidence));
    struct time_text failed = time_text(evidence->failed_ns);
    const struct template_field fields[] = {{"policy", postmortem_policy},
                                            {"pid", pid},
                                            {"parent", parent},
                                            {"command", evidence->command.data},
                                            {"host", process->host},
                                            {"boot", process->boot_id},
                                            {"started", started.text},
                                            {"ends", ends.text},
                                            {"failed", evidence->failed_ns ? failed.text : NULL},
                                            {"charts", drawn.data},
                                            {"sections", viewers.data},
                                            {0}};
    return buffer_status(&drawn)
               ?: buffer_status(&viewers)
               ?: template_fill("postmortem.html", fields, out)
               ?: output_status(out, error);
}
