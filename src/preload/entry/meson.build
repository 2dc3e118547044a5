# No call of libc's may appear here unasked, and stubs.S saves only the general registers.
entry_lib = static_library(
  'entry',
  files(
    'entry.c',
    'loaded.c',
    'missing.c',
    'notice.c',
    'obstacle.c',
    'pages.c',
    'stubs.S',
  ),
  override_options: ['optimization=2', 'b_sanitize=none'],
  c_args: [
    '-ffreestanding',
    '-mgeneral-regs-only',
    '-fno-plt',
    '-fno-stack-protector',
    '-U_FORTIFY_SOURCE',
  ],
  dependencies: [base_dep],
)
finish_link = find_program('finish_link.py')
