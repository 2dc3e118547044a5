abi_version = custom_target(
  'abi_version',
  output: 'abi_version.h',
  depfile: 'abi_version.d',
  command: [find_program('version.py'), '@OUTPUT@', '@DEPFILE@'],
)
