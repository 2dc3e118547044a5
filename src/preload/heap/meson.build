jemalloc = get_option('jemalloc')
if jemalloc == ''
  jemalloc = dependency('jemalloc', version: '>= 5.3').get_variable('libdir') / 'libjemalloc_pic.a'
endif
if not import('fs').is_file(jemalloc)
  error(jemalloc, 'is missing. Install libjemalloc-dev, or pass -Djemalloc=PATH.')
endif

# What this jemalloc can do, by its constants: only one with profiling has the header of a dump.
jemalloc_features = []
foreach feature, text : {'CAN_PROFILE': 'heap_v2', 'MAY_DROP_CLASSES': 'disable_large_size_classes'}
  found = run_command('grep', '--quiet', text, jemalloc, check: false).returncode() == 0
  jemalloc_features += '-DJEMALLOC_@0@=@1@'.format(feature, found.to_int())
endforeach

heap_lib = static_library(
  'heap',
  files(
    'allocator.c',
    'bindings.c',
    'builtin.c',
    'builtin_start.c',
    'bypasses.c',
    'control.c',
    'countdown.c',
    'early.c',
    'foreign.c',
    'fork.c',
    'front.c',
    'hook.c',
    'large.c',
    'large_cache.c',
    'large_table.c',
    'live.c',
    'locks.c',
    'maths.c',
    'objects.c',
    'other_stack.c',
    'peak.c',
    'profiler.c',
    'pymalloc.c',
    'separate.c',
    'shared.c',
    'stats.c',
    'system.c',
    'tcmalloc.c',
    'totals.c',
  ),
  kwargs: on_program_threads,
  dependencies: [sampler_dep, declare_dependency(compile_args: jemalloc_features)],
)
heap_dep = declare_dependency(link_with: heap_lib, dependencies: [sampler_dep])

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
