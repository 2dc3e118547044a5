format_lib = static_library(
  'format',
  files(
    'address_space.c',
    'detect.c',
    'flatten.c',
    'folded.c',
    'format.c',
    'gzip.c',
    'heap_dump.c',
    'heap_write.c',
    'legacy.c',
    'maps.c',
    'mzfg_read.c',
    'mzfg_write.c',
    'pprof_read.c',
    'pprof_write.c',
    'reader.c',
    'top.c',
    'writer.c',
  ),
  dependencies: [profile_dep, pprof_schema_dep, zlib, libm],
)
format_dep = declare_dependency(link_with: format_lib, dependencies: profile_dep)
