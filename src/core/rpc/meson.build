rpc_lib = static_library(
  'rpc',
  files(
    'forward.c',
    'merge.c',
    'wire.c',
  ),
  dependencies: [request_dep, render_dep],
)
rpc_dep = declare_dependency(link_with: rpc_lib, dependencies: [request_dep, render_dep])
