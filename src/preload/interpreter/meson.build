interpreter_lib = static_library(
  'interpreter',
  files(
    'memory.c',
    'table.c',
    'thread_keys.c',
    'weave.c',
  ),
  kwargs: on_program_threads,
  dependencies: [unwind_dep],
)
interpreter_dep = declare_dependency(link_with: interpreter_lib, dependencies: [unwind_dep])
