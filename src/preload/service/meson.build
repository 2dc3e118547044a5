service_needs = [signals_dep, evidence_dep, locks_dep, mappings_dep]
service_lib = static_library(
  'service',
  files(
    'bell.c',
    'core_loader.c',
    'end_watch.c',
    'evidence.c',
    'futex_ring.c',
    'host_table.c',
    'keeper.c',
    'leak_checker.c',
    'sampling.c',
    'service.c',
    'service_loop.c',
    'shortage.c',
    'strays.c',
  ),
  abi_version,
  kwargs: on_program_threads,
  dependencies: service_needs,
)
service_dep = declare_dependency(link_with: service_lib, dependencies: service_needs)
