/* A library whose constructor, which runs before ours, forbids sockets and starts a child. */
#include "common.h"

#include <seccomp.h>

__attribute__((constructor)) static void start(void) {
    scmp_filter_ctx rules = seccomp_init(SCMP_ACT_ALLOW);
    CHECK(seccomp_rule_add(rules, SCMP_ACT_KILL_PROCESS, SCMP_SYS(socket), 0) == 0);
    CHECK(seccomp_load(rules) == 0);
    CHECK(system("echo child") == 0);
}
