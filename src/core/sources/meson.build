sources_lib = static_library(
  'sources',
  files(
    'cpu.c',
    'heap.c',
    'history.c',
    'history_range.c',
    'memory.c',
    'object.c',
    'sources.c',
    'start_up.c',
    'threads.c',
    'wall.c',
  ),
  dependencies: [collect_dep, libm],
)
sources_dep = declare_dependency(link_with: sources_lib, dependencies: [collect_dep, libm])
