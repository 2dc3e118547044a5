/* Reads what `jeprof --raw` writes: names, and then the profile as it was fetched.
 *
 *     --- symbol
 *     binary=./app
 *     0x0000000000401120 outer--inlined
 *     ---
 *     --- heap
 *     heap_v2/524288 ...
 */
#include "base/array.h"
#include "lib/format/reader.h"

#define INLINES_MAX 256

struct symbol {
    uint64_t address;
    struct span names;
};

struct symbols {
    struct symbol *items;
    size_t count, capacity;
};

static void symbols_done(struct symbols *symbols) {
    free(symbols->items);
}

static int compare_symbols(const void *a, const void *b) {
    uint64_t left = ((const struct symbol *)a)->address,
             right = ((const struct symbol *)b)->address;
    return (left > right) - (left < right);
}

/* Leaves the input at the profile. */
static int read_symbols(struct reader *reader, struct symbols *symbols) {
    size_t dividers = 0;
    for (struct span line; dividers < 3 && reader_line(reader, &line);) {
        struct symbol symbol;
        if (span_take(&line, "---")) {
            dividers++;
        } else if (span_take(&line, "0x") && span_take_number(&line, 16, &symbol.address)) {
            if (ARRAY_RESERVE(symbols->items, symbols->capacity, symbols->count + 1) < 0)
                return -ENOMEM;
            symbol.names = span_trim(line);
            symbols->items[symbols->count++] = symbol;
        }
    }
    if (dividers < 3)
        return reader_fail(reader, "it has names but no profile (is the file cut short?)");
    if (symbols->count > 0)
        qsort(symbols->items, symbols->count, sizeof *symbols->items, compare_symbols);
    return 0;
}

/* Takes the last name, which is the innermost. */
static struct span take_last_name(struct span *names) {
    for (const char *at = names->end - 2; span_size(*names) > 2 && at > names->start; at--) {
        bool is_operator = at - names->start >= 8 && memcmp(at - 8, "operator", 8) == 0;
        if (at[0] == '-' && at[1] == '-' && !is_operator) {
            struct span name = {at + 2, names->end};
            names->end = at;
            return name;
        }
    }
    struct span name = *names;
    names->end = names->start;
    return name;
}

static void name_location(struct profile *profile, uint32_t location, struct span names) {
    struct line lines[INLINES_MAX];
    size_t count = 0;
    while (span_size(names) > 0 && count < INLINES_MAX) {
        struct span name = take_last_name(&names), rest = name;
        /* jeprof gives the address itself where it has no name. */
        if (span_size(name) == 0 || span_take(&rest, "0x") || span_take(&rest, "??") ||
            span_take(&rest, "0000"))
            continue;
        struct function function = {profile_string_sized(profile, name.start, span_size(name))};
        lines[count++] = (struct line){profile_function(profile, &function)};
    }
    profile_set_lines(profile, location, lines, count);
}

int symbolized_read(struct reader *reader) {
    struct profile *profile = reader->profile;
    _cleanup_(symbols_done) struct symbols symbols = {0};
    reader->format = "jeprof --raw";
    int r = read_symbols(reader, &symbols) ?: bare_profile_read(reader);
    for (size_t i = 0; r == 0 && symbols.count > 0 && i < profile->location_count; i++) {
        /* jeprof moves a leaf's address back by 1 in a CPU profile, and not in a heap profile. We
         * do the opposite. */
        static const uint64_t shifts[] = {0, 1, -1};
        const struct symbol *symbol = NULL;
        for (size_t j = 0; !symbol && j < ELEMENTSOF(shifts); j++)
            symbol = bsearch(&(struct symbol){profile->locations[i].address + shifts[j]},
                             symbols.items, symbols.count, sizeof *symbols.items, compare_symbols);
        if (!symbol || profile->locations[i].line_count > 0)
            continue;
        name_location(profile, i, symbol->names);
        r = reader_spend(reader, span_size(symbol->names));
    }
    return r;
}
