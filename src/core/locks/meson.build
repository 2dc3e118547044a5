core_locks_lib = static_library(
  'core_locks',
  files(
    'deadlocks.c',
    'futex_users.c',
    'holds.c',
    'labels.c',
    'lookout.c',
    'recognize.c',
    'sentences.c',
  ),
  dependencies: [collect_dep],
)
core_locks_dep = declare_dependency(link_with: core_locks_lib, dependencies: [collect_dep])
