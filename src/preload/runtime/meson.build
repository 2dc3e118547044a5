runtime_lib = static_library(
  'runtime',
  files(
    'environment.c',
    'errands.c',
    'gate.c',
    'interrupted.c',
    'loader_locks.c',
    'log.c',
    'next.c',
    'own_threads.c',
    'process.c',
  ),
  kwargs: on_program_threads,
  dependencies: [heap_dep, tree_dep],
)
runtime_dep = declare_dependency(link_with: runtime_lib, dependencies: [heap_dep, tree_dep])
