server_lib = static_library(
  'server',
  files(
    'access.c',
    'body.c',
    'chunks.c',
    'clients.c',
    'connection.c',
    'head.c',
    'pool.c',
    'server.c',
    'spares.c',
  ),
  dependencies: [routes_dep, civetweb],
)
server_dep = declare_dependency(link_with: server_lib, dependencies: [routes_dep, civetweb])
