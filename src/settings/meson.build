settings_lib = static_library(
  'settings',
  files(
    'settings.c',
  ),
  dependencies: [base_dep],
)
settings_dep = declare_dependency(link_with: settings_lib, dependencies: [base_dep])
