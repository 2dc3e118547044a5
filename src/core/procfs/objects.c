#include "core/procfs/objects.h"

#include <sys/auxv.h>

#include "abi/host.h"
#include "base/file.h"

#define MAPS_SIZE_MAX (64 * MIB)

int objects_init(struct objects *objects) {
    *objects = (struct objects){0};
    int r = file_read("/proc/thread-self/maps", MAPS_SIZE_MAX, &objects->maps);
    if (r == 0)
        r = objects_read_ranges(objects);
    if (r == -ENOMEM)
        return r;

    objects->interpreter = host->interpreter_get_table();
    struct module_list list = {.executable = host->executable,
                               .vdso_header = getauxval(AT_SYSINFO_EHDR),
                               .own_code = {host->code.start, host->code.end}};
    host->gate_enter();
    list.count = host->modules_update(&list.entries);
    host->gate_leave();
    return objects_add_modules(objects, &list);
}
