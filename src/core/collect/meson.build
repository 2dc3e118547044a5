collect_lib = static_library(
  'collect',
  files(
    'builder.c',
    'capture.c',
    'collector.c',
    'report.c',
    'store.c',
    'sums.c',
    'timeline.c',
  ),
  dependencies: [rewalk_dep],
)
collect_dep = declare_dependency(link_with: collect_lib, dependencies: [rewalk_dep])
