mappings_lib = static_library(
  'mappings',
  files(
    'journal.c',
    'mappings.c',
    'ranges.c',
    'stacks.c',
  ),
  kwargs: on_program_threads,
  dependencies: [runtime_dep],
)
mappings_dep = declare_dependency(link_with: mappings_lib, dependencies: [runtime_dep])
