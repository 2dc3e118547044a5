# scripts/fuzz builds and runs these. To add a target, add a row; seeds go in seeds/NAME/.
fuzz_targets = {
  'strip': {'source': 'fuzz_strip.c', 'links': [profile_dep]},
  'detect': {'source': 'fuzz_reader.c', 'links': [format_dep]},
}
foreach format : ['folded', 'heap', 'legacy', 'mzfg', 'pprof']
  fuzz_targets += {
    format: {'source': 'fuzz_reader.c', 'links': [format_dep], 'flags': '-DREADER=@0@_read'.format(format)},
  }
endforeach

foreach name, target : fuzz_targets
  executable(
    'fuzz_' + name,
    target['source'],
    c_args: target.get('flags', []),
    dependencies: target['links'],
    link_args: '-fsanitize=fuzzer',
  )
endforeach
