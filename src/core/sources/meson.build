sources_lib = static_library(
  'sources',
  files(
    'claims.c',
    'cpu.c',
    'heap.c',
    'history.c',
    'history_range.c',
    'locks.c',
    'memory.c',
    'mmap.c',
    'object.c',
    'sources.c',
    'start_up.c',
    'threads.c',
    'wall.c',
  ),
  dependencies: [core_locks_dep, libm],
)
sources_dep = declare_dependency(link_with: sources_lib, dependencies: [core_locks_dep, libm])
