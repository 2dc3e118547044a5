evidence_lib = static_library(
  'evidence',
  files(
    'file.c',
    'folder.c',
    'heap_pace.c',
    'records.c',
  ),
  kwargs: on_program_threads,
  dependencies: [runtime_dep],
)
evidence_dep = declare_dependency(link_with: evidence_lib, dependencies: [runtime_dep])
