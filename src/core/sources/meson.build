sources_lib = static_library(
  'sources',
  files(
    'heap.c',
    'memory.c',
    'perf.c',
    'start_up.c',
    'strays.c',
    'wall.c',
  ),
  dependencies: [collect_dep],
)
sources_dep = declare_dependency(link_with: sources_lib, dependencies: [collect_dep])
