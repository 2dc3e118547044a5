#include "lib/format/strangers.h"

#define LINES_LOOKED_AT 20
#define PPROF_FIELD_MAX 15

static int refuse(const struct reader *reader, const char *what) {
    return error_set(reader->error, -EINVAL, "The input %s.", what);
}

int refuse_by_signature(const struct reader *reader) {
    static const char *const strangers[][2] = {
        {"\xff\xfe", "is UTF-16 text. Save it as UTF-8"},
        {"\xfe\xff", "is UTF-16 text. Save it as UTF-8"},
        {"\177ELF", "is a program or library, not a profile"},
        {"PERFILE2", "is perf's own data. Turn it into folded stacks first"},
        {"profhttp-evidence\n", "is what a dead process left. Read it with 'profhttp postmortem'"},
        {"PK\3\4", "is a zip archive. Unpack it first"},
        {"\x1f\x8b", "is gzipped twice. Run gunzip on it once"},
        {"<?xml", "is a picture or page. Use the pprof file that it was made from"},
        {"<svg", "is a picture or page. Use the pprof file that it was made from"},
        {"<!doctype", "is a web page, not a profile"},
        {"<!DOCTYPE", "is a web page, not a profile"},
        {"<html", "is a web page, not a profile"},
        {"\x89PNG", "is a picture. Use the pprof file that it was made from"},
        {"%PDF-", "is a PDF document. Use the pprof file that it was made from"},
        {"\x28\xb5\x2f\xfd", "is compressed with zstd. Unpack it first"},
        {"\3757zXZ", "is compressed with xz. Unpack it first"},
        {"BZh91AY", "is compressed with bzip2. Unpack it first"},
        {"gmon\1", "is gprof's data, which has no stacks"},
        {"go 1.", "is a Go execution trace. Make a profile of it with go tool trace -pprof"},
        {"# callgrind format", "is callgrind's data, which has no stacks"},
        {"version: 1\ncreator:", "is callgrind's data, which has no stacks"},
        {"desc: ", "is the data of massif or cachegrind, which this cannot read"},
        {"Type: ", "is a table made from a profile. Use the pprof file that it was made from"},
    };
    for (size_t i = 0; i < ELEMENTSOF(strangers); i++) {
        struct span input = reader->input;
        if (span_take(&input, strangers[i][0]))
            return refuse(reader, strangers[i][1]);
    }
    return 0;
}

/* Its magic word alone could be part of a name in a profile, so the checksum must be right too. */
static bool is_tar(struct span input) {
    enum {
        SUM_START = 148,
        SUM_END = 156,
        MAGIC_START = 257,
        HEADER_SIZE = 512
    };
    if (span_size(input) < HEADER_SIZE || memcmp(input.start + MAGIC_START, "ustar", 5) != 0)
        return false;
    unsigned sum = 0, stated = 0;
    for (size_t i = 0; i < HEADER_SIZE; i++) {
        uint8_t byte = input.start[i];
        bool is_in_sum = i >= SUM_START && i < SUM_END;
        sum += is_in_sum ? ' ' : byte;
        if (is_in_sum && byte >= '0' && byte <= '7')
            stated = 8 * stated + (byte - '0');
    }
    return sum == stated;
}

int refuse_other_binary(const struct reader *reader) {
    struct span input = reader->input;
    if (span_size(input) > 3 && memcmp(input.start, "FLR", 4) == 0)
        return refuse(reader,
                      "is a Java Flight Recorder file. Turn it into pprof or folded stacks first");
    if (is_tar(input))
        return refuse(reader, "is a tar archive. Unpack it first");
    /* The fields of a profile are numbers (0) or have a length (2). */
    unsigned field = (uint8_t)input.start[0] >> 3, wire_type = input.start[0] & 7;
    if (field == 0 || field > PPROF_FIELD_MAX || (wire_type != 0 && wire_type != 2))
        return refuse(reader, "is binary data, but neither pprof nor a gperftools profile");
    return 0;
}

static bool contains(struct span line, const char *text) {
    return memmem(line.start, span_size(line), text, strlen(text));
}

/* In the pattern, 9 stands for any digit. */
static bool starts_like(struct span line, const char *pattern) {
    for (; *pattern && line.start < line.end; pattern++, line.start++)
        if (*pattern == '9' ? *line.start < '0' || *line.start > '9' : *line.start != *pattern)
            return false;
    return !*pattern;
}

static bool is_metric(struct span line) {
    if (starts_like(line, "# HELP ") || starts_like(line, "# TYPE "))
        return true;
    struct span name = span_take_word(&line);
    return contains(name, "{") && contains(name, "=\"") && !contains(name, ";");
}

static bool is_log_entry(struct span line) {
    span_take(&line, "[");
    if (starts_like(line, "9999-99-99") || starts_like(line, "9999/99/99") ||
        starts_like(line, "99:99:99"))
        return true;
    /* syslog: "Jan  2 15:04:05" */
    return span_size(line) > 7 &&
           starts_like((struct span){line.start + 6, line.end}, " 99:99:99 ");
}

/* What a file is that has this line, or NULL. */
static const char *kind_of(struct span line, bool is_first) {
    if (contains(line, " HTTP/") && contains(line, "] \""))
        return "is a web server's access log, not a profile";
    if (is_metric(line))
        return "is a page of metrics, not a profile";
    if (contains(line, ";"))
        return NULL;
    if (is_log_entry(line))
        return "is a log, not a profile";
    if (is_first && (starts_like(line, "{\"") || starts_like(line, "[{") || span_size(line) == 1) &&
        strchr("{[", line.start[0]))
        return "is JSON, which this cannot read. Use pprof or folded stacks";
    if (starts_like(line, "goroutine 9") && contains(line, "]:"))
        return "is Go's goroutine?debug=2 text. Ask for it with debug=1, or with no debug";
    if (starts_like(line, "Full thread dump"))
        return "is a Java thread dump. Turn it into folded stacks first";
    if ((contains(line, "cycles") || contains(line, "cpu-clock")) && line.end[-1] == ':')
        return "is the output of perf script. Turn it into folded stacks first";
    return NULL;
}

int refuse_other_text(const struct reader *reader) {
    struct reader ahead = *reader;
    struct span line;
    const char *kind = NULL;
    size_t stacks = 0, others = 0;
    for (size_t i = 0; i < LINES_LOOKED_AT && reader_line(&ahead, &line); i++) {
        const char *its_kind = kind_of(line, i == 0);
        kind = kind ?: its_kind;
        others += its_kind != NULL;
        stacks += !its_kind && line.start[0] != '#' && contains(line, ";");
    }
    /* Folded stacks may have a stray line of a log among them. */
    return others > stacks ? refuse(reader, kind) : 0;
}
