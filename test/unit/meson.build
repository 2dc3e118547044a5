cmocka = dependency('cmocka')
failing_allocator = declare_dependency(
  sources: files('failing_allocator.c'),
  link_args: '-Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=strdup,--wrap=strndup',
)
fake_host = declare_dependency(
  sources: files('fake_host.c'),
  dependencies: sources_dep,
  link_args: '-Wl,--wrap=clock_gettime,--wrap=proc_is_usable,--wrap=proc_read_stat,--wrap=proc_read_syscall',
)
test_profiles = declare_dependency(sources: files('profiles.c'), dependencies: [format_dep, libm])
# Without the rest of the preload, which would take the test over.
seccomp_judge = declare_dependency(sources: files('../../src/preload/interpose/seccomp.c'), dependencies: base_dep)
sysv_exports = declare_dependency(link_args: ['-rdynamic', '-Wl,--hash-style=sysv'])

# test_NAME.c, and what it links.
unit_tests = {
  'access': [server_dep],
  'assets': [format_dep],
  'base': [base_dep],
  'cfi': [unwind_dep, libdw],
  'collector': [fake_host],
  'combine': [test_profiles],
  'demangle': [symbol_dep],
  'dynsym': [base_dep, sysv_exports],
  'format_properties': [test_profiles, failing_allocator],
  'format_read': [test_profiles],
  'format_write': [test_profiles],
  'history': [history_dep, format_dep],
  'history_range': [fake_host],
  'live': [heap_dep],
  'maths': [heap_dep, libm],
  'moments': [test_profiles],
  'params': [request_dep, failing_allocator],
  'prologue': [rewalk_dep],
  'remarks': [profile_dep],
  'ring': [sampler_dep],
  'seccomp': [seccomp_judge, dependency('libseccomp')],
  'settings': [tree_dep],
  'strip': [test_profiles],
  'sums': [collect_dep, failing_allocator],
  'symbol': [symbol_dep, failing_allocator],
  'time_text': [base_dep],
  'totals': [heap_dep],
  'walk': [unwind_dep],
  'wall': [fake_host],
  'wire': [rpc_dep],
}

foreach name, dependencies : unit_tests
  program = executable('test_' + name, 'test_@0@.c'.format(name), dependencies: dependencies + cmocka)
  test(name, program, suite: 'unit')
endforeach
