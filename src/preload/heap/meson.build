heap_lib = static_library(
  'heap',
  files(
    'allocator.c',
    'builtin.c',
    'control.c',
    'foreign.c',
    'fork.c',
    'hook.c',
    'large.c',
    'large_cache.c',
    'large_table.c',
    'locks.c',
    'maths.c',
    'objects.c',
    'peak.c',
    'shared.c',
    'system.c',
    'totals.c',
  ),
  kwargs: on_program_threads,
  dependencies: [sampler_dep],
)
heap_dep = declare_dependency(link_with: heap_lib, dependencies: [sampler_dep])

jemalloc = get_option('jemalloc')
if jemalloc == ''
  jemalloc = dependency('jemalloc', version: '>= 5.3').get_variable('libdir') / 'libjemalloc_pic.a'
endif
# Only a build with profiling has the header of a heap dump.
if run_command('grep', '--quiet', 'heap_v2', jemalloc, check: false).returncode() != 0
  error(
    jemalloc,
    'is missing, or was built without --enable-prof. Pass -Djemalloc=$(scripts/build-jemalloc).',
  )
endif

# Without its constructor, which would start it even in a program that does not use it.
jemalloc_archive = custom_target(
  'jemalloc',
  input: [jemalloc, 'jemalloc.renames'],
  output: 'libjemalloc_renamed.a',
  command: [
    find_program('objcopy'),
    '--redefine-syms=@INPUT1@',
    '--remove-section=.init_array',
    '--strip-debug',
    '@INPUT0@',
    '@OUTPUT@',
  ],
)
