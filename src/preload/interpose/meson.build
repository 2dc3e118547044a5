interpose_lib = static_library(
  'interpose',
  files(
    'altstack.c',
    'api.c',
    'children.c',
    'libraries.c',
    'malloc.c',
    'masks.c',
    'privileges.c',
    'program_threads.c',
    'seccomp.c',
    'signals.c',
  ),
  kwargs: on_program_threads,
  dependencies: [runtime_dep],
)
interpose_dep = declare_dependency(link_with: interpose_lib, dependencies: [runtime_dep])
