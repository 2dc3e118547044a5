host_lib = static_library(
  'host',
  files(
    'settings.c',
  ),
  dependencies: [base_dep],
)
host_dep = declare_dependency(link_with: host_lib, dependencies: [base_dep])
