cmocka = dependency('cmocka')
failing_allocator = declare_dependency(
  sources: files('failing_allocator.c'),
  link_args: '-Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=strdup,--wrap=strndup',
)

# test_NAME.c, and what it links.
unit_tests = {
  'assets': [format_dep],
  'base': [base_dep],
  'demangle': [symbol_dep],
  'symbol': [symbol_dep, failing_allocator],
}

foreach name, dependencies : unit_tests
  program = executable('test_' + name, 'test_@0@.c'.format(name), dependencies: dependencies + cmocka)
  test(name, program, suite: 'unit')
endforeach
