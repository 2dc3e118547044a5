render_lib = static_library(
  'render',
  files(
    'names.c',
  ),
  dependencies: [procfs_dep],
)
render_dep = declare_dependency(link_with: render_lib, dependencies: [procfs_dep])
