routes_lib = static_library(
  'routes',
  files(
    'busiest.c',
    'deliver.c',
    'from_history.c',
    'page.c',
    'route_control.c',
    'route_convert.c',
    'route_heap.c',
    'route_history.c',
    'route_locks.c',
    'route_mmap.c',
    'route_profiler.c',
    'route_status.c',
    'route_threads.c',
    'route_time.c',
    'route_tree.c',
    'routes.c',
    'sampling.c',
  ),
  dependencies: [rpc_dep, sources_dep],
)
routes_dep = declare_dependency(link_with: routes_lib, dependencies: [rpc_dep, sources_dep])
