/* Runs a command under a filter like a container's, which fails some system calls with EPERM.
 *
 *   refuse CALL... -- COMMAND... */
#include "../common.h"

#include <seccomp.h>

int main(int argc, char **argv) {
    scmp_filter_ctx rules = seccomp_init(SCMP_ACT_ALLOW);
    int at = 1;
    for (; at < argc && strcmp(argv[at], "--") != 0; at++)
        CHECK(seccomp_rule_add(rules, SCMP_ACT_ERRNO(EPERM), seccomp_syscall_resolve_name(argv[at]),
                               0) == 0);
    CHECK(at + 1 < argc && seccomp_load(rules) == 0);
    execvp(argv[at + 1], &argv[at + 1]);
    CHECK(!"exec");
}
