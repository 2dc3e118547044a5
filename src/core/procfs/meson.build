procfs_lib = static_library(
  'procfs',
  files(
    'objects.c',
    'own_name.c',
    'pagemap.c',
    'proc.c',
    'smaps.c',
  ),
  dependencies: [symbol_dep, frames_dep],
)
procfs_dep = declare_dependency(link_with: procfs_lib, dependencies: [symbol_dep, frames_dep])
