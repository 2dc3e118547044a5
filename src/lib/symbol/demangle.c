#include "lib/symbol/demangle.h"

#include <libiberty/demangle.h>
#include <setjmp.h>

#include "base/number.h"
#include "base/text.h"
#include "lib/symbol/demangle_d.h"

/* libiberty's C++ demangler takes stack in proportion to the name, and refuses longer ones. */
#define CXX_MANGLED_MAX (DEMANGLE_RECURSION_LIMIT / 2)
#define MANGLED_MAX (8 * KIB)
#define DEMANGLED_MAX (32 * KIB)

struct output {
    jmp_buf overflow;
    size_t size;
    char text[DEMANGLED_MAX];
};

static void collect(const char *text, size_t size, void *context) {
    struct output *output = context;
    /* Back references let a short name expand without end, and there is no other way to stop. */
    if (size >= sizeof output->text - output->size)
        longjmp(output->overflow, 1);
    if (size > 0)
        memcpy(output->text + output->size, text, size);
    output->size += size;
}

/* Only the demanglers that take a callback do without xmalloc(), which exits. */
static bool run(int (*demangler)(const char *, int, demangle_callbackref, void *),
                const char *symbol, struct output *output) {
    output->size = 0;
    if (setjmp(output->overflow) != 0)
        return false;
    if (!demangler(symbol, DMGL_NO_OPTS, collect, output))
        return false;
    output->text[output->size] = '\0';
    return output->size > 0;
}

/* The size of "operator<<" and its kin, whose brackets open and close nothing; or 0. */
static size_t operator_size(const char *name, const char *at) {
    static const char *const signs[] = {"<=>", "<<=", ">>=", "->*", "<<", ">>",
                                        "<=",  ">=",  "->",  "<",   ">"};
    const char *sign = startswith(at, "operator");
    if (!sign || (at > name && !strchr(": &(<", at[-1])))
        return 0;
    for (size_t i = 0; i < ELEMENTSOF(signs); i++)
        if (startswith(sign, signs[i]))
            return sign - at + strlen(signs[i]);
    return 0;
}

void append_without_templates(const char *name, struct buffer *out) {
    size_t start = out->size, depth = 0, parentheses = 0;
    for (const char *at = name; *at;) {
        size_t size = *at == 'o' ? operator_size(name, at) : 0;
        if (size > 0) {
            buffer_append(out, at, depth == 0 ? size : 0);
            at += size + (at[size] == ' ' && at[size + 1] == '<');
            continue;
        }
        if (*at == '[' && startswith(at, "[abi:") && strchr(at, ']')) {
            at = strchr(at, ']') + 1;
            continue;
        }
        char c = *at++;
        /* Within arguments, a comparison stands in parentheses. */
        if (depth > 0 && (c == '(' || parentheses > 0))
            parentheses += (c == '(') - (c == ')');
        else if (c == '<')
            depth++;
        else if (c == '>' && depth > 0)
            depth--;
        else if (depth == 0)
            buffer_putc(out, c);
    }
    if (depth > 0 || out->size == start) {
        buffer_truncate(out, start);
        buffer_puts(out, name);
    }
}

static bool is_clone_ending(const char *dot) {
    static const char *const words[] = {".cold",      ".part",     ".isra",
                                        ".constprop", ".lto_priv", ".localalias",
                                        ".llvm",      ".__uniq",   ".__part"};
    for (size_t i = 0; i < ELEMENTSOF(words); i++) {
        const char *rest = startswith(dot, words[i]);
        if (rest && (*rest == '\0' || *rest == '@' || (rest[0] == '.' && rest[1] != '.')))
            return true;
    }
    return false;
}

static size_t stem_size(const char *symbol) {
    size_t size = symbol[0] != '\0';
    while (symbol[size] && symbol[size] != '@' &&
           !(symbol[size] == '.' && symbol[size - 1] != '.' && is_clone_ending(symbol + size)))
        size++;
    return size;
}

/* libiberty gives up on the rest of a name's part at the first escape outside ASCII, such as $uf6$.
 */
static void append_rust(const char *name, struct buffer *out) {
    static const char *const escapes[][2] = {{"$LT$", "<"}, {"$GT$", ">"}, {"$RF$", "&"},
                                             {"$BP$", "*"}, {"$LP$", "("}, {"$RP$", ")"},
                                             {"$C$", ","},  {"$SP$", "@"}, {"..", "::"}};
    bool is_raw = false;
    for (const char *end = name + strlen(name); name < end;) {
        const char *rest = startswith(name, "$u");
        uint64_t point;
        if (rest && scan_u64(&rest, end, 16, &point) == 0 && *rest == '$' &&
            text_append_character(out, point)) {
            is_raw = true;
            name = rest + 1;
            continue;
        }
        size_t i = is_raw ? 0 : ELEMENTSOF(escapes);
        while (i < ELEMENTSOF(escapes) && !startswith(name, escapes[i][0]))
            i++;
        if (i < ELEMENTSOF(escapes)) {
            buffer_puts(out, escapes[i][1]);
            name += strlen(escapes[i][0]);
        } else {
            buffer_putc(out, *name++);
        }
    }
}

static bool append_demangled(const char *symbol, size_t size, struct buffer *out) {
    char stem[MANGLED_MAX + 1];
    struct output output;
    size = MIN(size, MANGLED_MAX);
    memcpy(stem, symbol, size);
    stem[size] = '\0';
    if (stem[1] == 'D')
        return demangle_d(stem, out);
    /* Rust first: its older names are valid C++ names too. */
    if (run(rust_demangle_callback, stem, &output)) {
        append_rust(output.text, out);
        return true;
    }
    /* What is cut off is mostly parameters, which the demangler does not read. */
    stem[MIN(size, CXX_MANGLED_MAX)] = '\0';
    if (!run(cplus_demangle_v3_callback, stem, &output))
        return false;
    append_without_templates(output.text, out);
    return true;
}

void demangle(const char *symbol, struct buffer *out) {
    size_t size = stem_size(symbol);
    if (!is_mangled(symbol) || !append_demangled(symbol, size, out))
        buffer_append(out, symbol, size);
    if (endswith(symbol + size, "@plt"))
        buffer_puts(out, "@plt");
}
