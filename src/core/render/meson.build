render_lib = static_library(
  'render',
  files(
    'names.c',
    'render.c',
  ),
  dependencies: [collect_dep, format_dep, symbol_dep],
)
render_dep = declare_dependency(link_with: render_lib, dependencies: [collect_dep, format_dep, symbol_dep])
