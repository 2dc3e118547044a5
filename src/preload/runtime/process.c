#include "preload/runtime/process.h"

struct process process;

bool process_founded_tree(void) {
    return process.tree.founder_pid == (uint64_t)sys_getpid();
}
