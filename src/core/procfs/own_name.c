#include "core/procfs/own_name.h"

#include <stdio.h>

#include "abi/host.h"
#include "core/procfs/proc.h"

void proc_own_name(char name[PROCESS_NAME_SIZE]) {
    struct proc_stat stat;
    bool known = proc_is_usable() && proc_read_stat(getpid(), 0, &stat) == 0;
    snprintf(name, PROCESS_NAME_SIZE, "%s", known ? stat.name : basename(host->executable));
}
