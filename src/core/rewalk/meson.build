rewalk_lib = static_library(
  'rewalk',
  files(
    'blocked.c',
    'finish.c',
    'frame_pointer.c',
    'prologue.c',
  ),
  dependencies: [procfs_dep, libunwind],
)
rewalk_dep = declare_dependency(link_with: rewalk_lib, dependencies: [procfs_dep, libunwind])
