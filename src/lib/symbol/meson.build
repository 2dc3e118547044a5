symbol_dependencies = [
  profile_dep,
  libdw,
  libelf,
  libiberty,
  dependency('libdeflate'),
  dependency('liblzma'),
  dependency('libzstd'),
]
symbol_lib = static_library(
  'symbol',
  files(
    'debug_file.c',
    'demangle.c',
    'demangle_d.c',
    'dwarf_function.c',
    'dwarf_image.c',
    'dwarf_lines.c',
    'dwarf_names.c',
    'dwarf_unit.c',
    'elf_file.c',
    'extents.c',
    'nameless_file.c',
    'lookup.c',
    'object.c',
    'object_names.c',
    'perf_map.c',
    'plt.c',
    'symbolize.c',
    'symtab.c',
  ),
  dependencies: symbol_dependencies,
)
symbol_dep = declare_dependency(link_with: symbol_lib, dependencies: profile_dep)
