unwind_lib = static_library(
  'unwind',
  files(
    'cache.c',
    'cfi.c',
    'eh_frame.c',
    'frameless.c',
    'generated.c',
    'modules.c',
    'walk.c',
  ),
  kwargs: on_program_threads,
  dependencies: [base_dep],
)
unwind_dep = declare_dependency(link_with: unwind_lib, dependencies: [base_dep])
