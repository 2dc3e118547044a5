interpose_lib = static_library(
  'interpose',
  files(
    'after_fork.c',
    'aliases.c',
    'api.c',
    'bare_fork.c',
    'bootstrap.c',
    'children.c',
    'exec.c',
    'libraries.c',
    'malloc.c',
    'notifications.c',
    'privileges.c',
    'program_threads.c',
    'redirect.c',
    'seccomp.c',
    'sockets.c',
    'vfork.c',
  ),
  kwargs: on_program_threads,
  dependencies: [service_dep],
)
interpose_dep = declare_dependency(link_with: interpose_lib, dependencies: [service_dep])
