record_lib = static_library(
  'record',
  files(
    'record_file.c',
    'record_run.c',
    'record_signal.c',
    'recorder.c',
  ),
  dependencies: [sources_dep, render_dep],
)
record_dep = declare_dependency(link_with: record_lib, dependencies: [sources_dep, render_dep])
