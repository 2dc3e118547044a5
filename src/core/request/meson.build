request_lib = static_library(
  'request',
  files(
    'exchange.c',
    'json_body.c',
    'params.c',
  ),
  dependencies: [base_dep, jansson],
)
request_dep = declare_dependency(link_with: request_lib, dependencies: [base_dep, jansson])
