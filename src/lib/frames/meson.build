frames_lib = static_library(
  'frames',
  files(
    'builder.c',
    'gaps.c',
    'history_reader.c',
    'interpreted.c',
    'objects.c',
  ),
  dependencies: [format_dep, libm],
)
frames_dep = declare_dependency(link_with: frames_lib, dependencies: format_dep)
