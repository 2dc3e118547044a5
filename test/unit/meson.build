cmocka = dependency('cmocka')

# test_NAME.c, and what it links.
unit_tests = {
  'base': [base_dep],
  'demangle': [symbol_dep],
}

foreach name, dependencies : unit_tests
  program = executable('test_' + name, 'test_@0@.c'.format(name), dependencies: dependencies + cmocka)
  test(name, program, suite: 'unit')
endforeach
