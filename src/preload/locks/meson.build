locks_lib = static_library(
  'locks',
  files(
    'contention.c',
    'imports.c',
    'wrappers.c',
  ),
  kwargs: on_program_threads,
  dependencies: [runtime_dep],
)
locks_dep = declare_dependency(link_with: locks_lib, dependencies: [runtime_dep])
