tree_lib = static_library(
  'tree',
  files(
    'identity.c',
    'link.c',
    'owner.c',
    'role.c',
    'siphash.c',
  ),
  dependencies: [settings_dep],
)
tree_dep = declare_dependency(link_with: tree_lib, dependencies: [settings_dep])
