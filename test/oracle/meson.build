# Preloaded by test/e2e/test_cpu_real_programs.py.
shared_module(
  'oracle',
  'oracle.c',
  dependencies: [unwind_dep, dependency('libunwind')],
  link_args: '-Wl,-z,now',
)
