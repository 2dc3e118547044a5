history_lib = static_library(
  'history',
  files(
    'segments.c',
  ),
  kwargs: on_program_threads,
  dependencies: [base_dep],
)
history_dep = declare_dependency(link_with: history_lib, dependencies: [base_dep])
