# The way from the installed command to the installed library, which holds when the prefix moves.
bin_to_lib = run_command(
  'realpath',
  '--canonicalize-missing',
  '--no-symlinks',
  '--relative-to=' + get_option('prefix') / get_option('bindir'),
  get_option('prefix') / get_option('libdir'),
  check: true,
).stdout().strip()

cli_lib = static_library(
  'cli',
  files(
    'convert.c',
    'dead.c',
    'fetch.c',
    'history.c',
    'input.c',
    'launch.c',
    'list.c',
    'main.c',
    'options.c',
    'output.c',
    'postmortem.c',
    'preflight.c',
    'report.c',
    'run.c',
    'spool.c',
  ),
  c_args: '-DBIN_TO_LIB="@0@"'.format(bin_to_lib),
  dependencies: [evidence_reader_dep, settings_dep, symbol_dep, libelf, dependency('libcurl')],
)
install_man(meson.project_source_root() / 'docs' / 'profhttp.1')
