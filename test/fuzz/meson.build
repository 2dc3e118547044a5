wrapped_views = declare_dependency(link_args: '-Wl,--wrap=memory_view')

# scripts/fuzz builds and runs these. To add a target, add a row; seeds go in seeds/NAME/.
# A target with seeds of its own is also a unit test, by mutate.c, unless it is slow.
fuzz_targets = {
  'access': {'source': ['fuzz_access.c', '../../src/core/server/access.c'], 'links': [base_dep]},
  'chunks': {'source': ['fuzz_chunks.c', '../../src/core/server/chunks.c'], 'links': [base_dep]},
  'evidence': {'source': 'fuzz_evidence.c', 'links': [evidence_reader_dep]},
  'params': {'source': ['fuzz_params.c', '../../src/core/request/params.c'], 'links': [base_dep]},
  'python_frames': {'source': 'fuzz_python_frames.c', 'links': [python_dep, wrapped_views]},
  'python_lines': {'source': 'fuzz_python_lines.c', 'links': [python_dep]},
  'seccomp': {'source': ['fuzz_seccomp.c', '../../src/preload/interpose/seccomp.c'], 'links': [base_dep]},
  'settings': {'source': 'fuzz_settings.c', 'links': [tree_dep]},
  'strip': {'source': 'fuzz_strip.c', 'links': [profile_dep], 'slow': true},
  'unwind': {'source': 'fuzz_unwind.c', 'links': [unwind_dep]},
  'detect': {'source': 'fuzz_reader.c', 'links': [format_dep]},
}
foreach format : ['contention', 'counts', 'folded', 'heap', 'legacy', 'mzfg', 'pprof', 'symbolized']
  fuzz_targets += {
    format: {'source': 'fuzz_reader.c', 'links': [format_dep], 'flags': '-DREADER=@0@_read'.format(format)},
  }
endforeach

foreach name, target : fuzz_targets
  build = {'c_args': target.get('flags', []), 'dependencies': target['links']}
  seeds = meson.current_source_dir() / 'seeds' / name
  if get_option('fuzz')
    executable('fuzz_' + name, target['source'], link_args: '-fsanitize=fuzzer', kwargs: build)
  elif import('fs').is_dir(seeds) and not target.get('slow', false)
    program = executable('mutate_' + name, target['source'], 'mutate.c', kwargs: build)
    test('mutated_' + name, program, args: seeds, suite: 'unit')
  endif
endforeach
