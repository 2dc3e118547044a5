cmocka = dependency('cmocka')
failing_allocator = declare_dependency(
  sources: files('failing_allocator.c'),
  link_args: '-Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=strdup,--wrap=strndup',
)
test_profiles = declare_dependency(sources: files('profiles.c'), dependencies: [format_dep, libm])

# test_NAME.c, and what it links.
unit_tests = {
  'assets': [format_dep],
  'base': [base_dep],
  'maths': [heap_dep, libm],
  'combine': [test_profiles],
  'demangle': [symbol_dep],
  'format_properties': [test_profiles, failing_allocator],
  'format_read': [test_profiles],
  'format_write': [test_profiles],
  'strip': [test_profiles],
  'symbol': [symbol_dep, failing_allocator],
}

foreach name, dependencies : unit_tests
  program = executable('test_' + name, 'test_@0@.c'.format(name), dependencies: dependencies + cmocka)
  test(name, program, suite: 'unit')
endforeach
