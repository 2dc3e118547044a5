base_lib = static_library(
  'base',
  files(
    'address.c',
    'array.c',
    'buffer.c',
    'crc32.c',
    'dynsym.c',
    'error.c',
    'file.c',
    'find_object.c',
    'hash.c',
    'json_writer.c',
    'maps_line.c',
    'number.c',
    'pages.c',
    'stream.c',
    'tasks.c',
    'text.c',
    'time_text.c',
  ),
  include_directories: includes,
)
base_dep = declare_dependency(link_with: base_lib, include_directories: includes)
