/* Reads Go's text of counted stacks, which a thread dump with debug=1 also is:
 *
 *     goroutine profile: total 3
 *     2 @ address...
 */
#include "lib/format/maps.h"
#include "lib/format/stack_text.h"

static bool take_header(struct span line, struct span *kind) {
    uint64_t total;
    *kind = span_take_word(&line);
    return span_take(&line, "profile:") && span_take(&line, "total") &&
           span_take_number(&line, 10, &total) && span_size(line) == 0;
}

bool is_counts_header(struct span line) {
    return take_header(line, &(struct span){0});
}

static int read_stack(struct reader *reader, struct span line) {
    struct span whole = line;
    uint64_t count;
    if (!span_take_number(&line, 10, &count) || count > INT64_MAX || !span_take(&line, "@"))
        return reader_fail(reader, "\"%.*s\" is not \"COUNT @ ADDRESSES\"", SPAN_QUOTE(whole));
    return stack_text_read(reader, line)
               ?: reader_add_sample(reader, NULL, 0, &(int64_t){(int64_t)count});
}

int counts_read(struct reader *reader) {
    struct profile *profile = reader->profile;
    reader->format = "thread";
    int r = 0;
    for (struct span line, kind; r == 0 && reader_line(reader, &line) && !is_maps_heading(line);) {
        if (span_take(&line, "#")) {
            if (span_take(&line, "Warning:"))
                profile_comment(profile, "Warning:%.*s", (int)span_size(line), line.start);
            r = reader_spend(reader, 0);
        } else if (profile->type_count > 0) {
            r = read_stack(reader, line);
        } else if (take_header(line, &kind)) {
            uint32_t type = profile_string_sized(profile, kind.start, span_size(kind));
            profile_add_type(profile, profile_text(profile, type), "count");
            r = profile_status(profile);
        } else {
            break;
        }
    }
    if (r == 0 && profile->type_count == 0)
        return reader_fail(reader, "it does not start with \"KIND profile: total N\"");
    return r ?: maps_read(reader);
}
