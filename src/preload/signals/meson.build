signals_lib = static_library(
  'signals',
  files(
    'altstack.c',
    'gprof.c',
    'masks.c',
    'parking.c',
    'signals.c',
    'sigprof.c',
    'waits.c',
  ),
  kwargs: on_program_threads,
  dependencies: [runtime_dep],
)
signals_dep = declare_dependency(link_with: signals_lib, dependencies: [runtime_dep])
