python_lib = static_library(
  'python',
  files(
    'code.c',
    'frames.c',
    'layouts.c',
    'lines.c',
    'python.c',
    'text.c',
  ),
  kwargs: on_program_threads,
  dependencies: [interpreter_dep],
)
python_dep = declare_dependency(link_with: python_lib, dependencies: [interpreter_dep])
