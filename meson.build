project(
  'profhttp',
  'c',
  version: '0.1.0',
  license: 'MIT',
  meson_version: '>= 0.61',
  default_options: ['c_std=gnu11', 'warning_level=2', 'buildtype=debugoptimized'],
)

cc = meson.get_compiler('c')

add_project_arguments(
  '-D_GNU_SOURCE',
  '-DPROFHTTP_VERSION="@0@"'.format(meson.project_version()),
  cc.get_supported_arguments(
    '-fvisibility=hidden',
    '-ffunction-sections',
    '-fdata-sections',
    '-Wshadow',
    '-Wstrict-prototypes',
    '-Wformat=2',
    '-Wvla',
    '-Wno-format-truncation',
    '-Wno-missing-field-initializers',
  ),
  language: 'c',
)

includes = include_directories('src')

libm = cc.find_library('m')
zlib = dependency('zlib')
libdw = dependency('libdw')
libelf = dependency('libelf')
pcre2 = dependency('libpcre2-8')
civetweb = subproject('civetweb').get_variable('civetweb_dep')
libiberty = subproject('libiberty').get_variable('libiberty_dep')
nanopb = subproject('nanopb').get_variable('nanopb_dep')

subdir('proto')
subdir('assets')
subdir('src/base')
subdir('src/profile')
subdir('src/format')
subdir('src/symbol')
subdir('src/demo')
subdir('src/cli')

# Here, so that it lands beside the library in the build folder.
profhttp = executable('profhttp', link_whole: cli_lib, install: true)

if get_option('tests')
  subdir('test')
endif
if get_option('fuzz')
  subdir('test/fuzz')
endif
