core_lib = static_library(
  'core',
  files(
    'core.c',
    'rebind.c',
  ),
  dependencies: [http_dep],
)
