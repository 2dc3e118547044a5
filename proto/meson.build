pprof_schema = custom_target(
  'pprof_schema',
  input: 'pprof.proto',
  output: ['pprof.pb.c', 'pprof.pb.h'],
  command: [
    find_program('nanopb_generator.py', 'nanopb_generator'),
    '--quiet',
    '--output-dir=@OUTDIR@',
    '-I@0@'.format(meson.current_source_dir()),
    'pprof.proto',
  ],
)
pprof_schema_dep = declare_dependency(
  sources: pprof_schema,
  include_directories: include_directories('.'),
  dependencies: nanopb,
)
