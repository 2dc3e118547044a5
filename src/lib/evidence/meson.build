evidence_reader_lib = static_library(
  'evidence_reader',
  files(
    'evidence.c',
    'page.c',
    'profiles.c',
    'records.c',
  ),
  dependencies: [frames_dep],
)
evidence_reader_dep = declare_dependency(link_with: evidence_reader_lib, dependencies: frames_dep)
