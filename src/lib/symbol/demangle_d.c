/* libiberty's demangler for D allocates with xmalloc(), which exits when it fails. So we supply
 * that function, and jump out instead. */
#include "lib/symbol/demangle_d.h"

#include <libiberty/demangle.h>
#include <setjmp.h>

/* The demangler recurses with the name, and back references let a short name expand without end. */
#define MANGLED_MAX 1024
#define BLOCK_MAX (32 * KIB)
#define BLOCKS_MAX 4096

struct attempt {
    jmp_buf failure;
    size_t blocks;
};

static _Thread_local struct attempt *current;

void *xrealloc(void *block, size_t size) {
    void *moved = size <= BLOCK_MAX && current->blocks++ < BLOCKS_MAX ? realloc(block, size) : NULL;
    /* The few blocks that the demangler holds at that moment are lost. */
    if (!moved)
        longjmp(current->failure, 1);
    return moved;
}

void *xmalloc(size_t size) {
    return xrealloc(NULL, size);
}

static char *run(const char *symbol) {
    struct attempt attempt = {0};
    current = &attempt;
    if (setjmp(attempt.failure) != 0) {
        current = NULL;
        return NULL;
    }
    char *name = dlang_demangle(symbol, DMGL_NO_OPTS);
    current = NULL;
    return name;
}

bool demangle_d(const char *symbol, struct buffer *out) {
    _cleanup_(freep) char *name = strlen(symbol) <= MANGLED_MAX ? run(symbol) : NULL;
    size_t depth = 0;
    /* As in shop.Cart!(int).total(int) const. */
    for (const char *at = name;
         at && *at && !(depth == 0 && at > name && at[-1] == ')' && *at == ' '); at++) {
        if (*at == '(')
            depth++;
        else if (*at == ')' && depth > 0)
            depth--;
        else if (depth == 0 && *at != '!')
            buffer_putc(out, *at);
    }
    return name != NULL;
}
