subdir('procfs')
subdir('rewalk')
subdir('collect')
subdir('locks')
subdir('sources')
subdir('render')
subdir('record')
subdir('request')
subdir('rpc')
subdir('routes')
subdir('server')

core_lib = static_library(
  'core',
  files(
    'core.c',
    'rebind.c',
    'thread_variables.c',
  ),
  abi_version,
  dependencies: [server_dep, record_dep],
)
