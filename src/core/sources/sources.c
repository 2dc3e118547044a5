#include "core/sources/sources.h"

#include "core/collect/collector.h"
#include "core/sources/locks.h"
#include "core/sources/wall.h"

void sources_init(void) {
#define SOURCE(id, name) &name##_source,
    static const struct source *const sources[] = {CAPTURE_KINDS(SOURCE)};
    collector_init(sources);
    wall_init();
    locks_init();
}
