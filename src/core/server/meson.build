server_lib = static_library(
  'server',
  files(
    'access.c',
    'clients.c',
    'connection.c',
    'pool.c',
    'server.c',
    'spares.c',
  ),
  dependencies: [routes_dep, civetweb],
)
server_dep = declare_dependency(link_with: server_lib, dependencies: [routes_dep, civetweb])
