/* Allocates in every way under a filter that allows only the calls of glibc's malloc. */
#include "common.h"

#include <malloc.h>
#include <seccomp.h>

int main(void) {
    const char *const calls[] = {"brk",      "mmap",  "munmap",    "mremap",
                                 "mprotect", "write", "exit_group"};
    scmp_filter_ctx rules = seccomp_init(SCMP_ACT_KILL_PROCESS);
    for (size_t i = 0; i < COUNT(calls); i++)
        CHECK(!seccomp_rule_add(rules, SCMP_ACT_ALLOW, seccomp_syscall_resolve_name(calls[i]), 0));
    CHECK(seccomp_load(rules) == 0);

    static char *blocks[200];
    for (size_t size = 64; size <= 64 << 20; size *= 4) {
        size_t count = size < 1 << 20 ? COUNT(blocks) : 2;
        for (size_t i = 0; i < count; i++) {
            blocks[i] = escape(calloc(size, 1));
            CHECK(blocks[i] && blocks[i][size / 2] == 0);
            blocks[i][size / 2] = 1;
            blocks[i] = escape(realloc(blocks[i], size * 2));
            CHECK(blocks[i] && blocks[i][size / 2] == 1);
        }
        for (size_t i = 0; i < count; i++)
            free(blocks[i]);
        /* glibc's may call madvise. Ours must not, even for this. */
        if (getenv("LD_PRELOAD"))
            malloc_trim(0);
    }
    CHECK(write(STDOUT_FILENO, "done\n", 5) == 5);
    _exit(0);
}
