subdir('unwind')
subdir('interpreter')
subdir('python')
subdir('history')
subdir('sampler')
subdir('heap')
subdir('tree')
subdir('runtime')
subdir('entry')
subdir('locks')
subdir('mappings')
subdir('signals')
subdir('evidence')
subdir('service')
subdir('interpose')

preload_lib = static_library(
  'preload',
  files(
    'start.c',
  ),
  kwargs: on_program_threads,
  dependencies: [interpose_dep],
)
