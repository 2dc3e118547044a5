sampler_lib = static_library(
  'sampler',
  files(
    'debts.c',
    'interpreters.c',
    'mixer.c',
    'perf.c',
    'quick_clock.c',
    'reader.c',
    'remember.c',
    'ring.c',
    'sample.c',
    'threads.c',
    'timers.c',
  ),
  kwargs: on_program_threads,
  dependencies: [python_dep, history_dep],
)
sampler_dep = declare_dependency(link_with: sampler_lib, dependencies: [python_dep, history_dep])
