project(
  'profhttp',
  'c',
  version: '0.1.0',
  license: 'MIT',
  meson_version: '>= 0.61',
  # Without dpkg-dev, meson would pick /usr/local/lib64, where Debian's loader does not look.
  default_options: ['c_std=gnu11', 'warning_level=2', 'buildtype=debugoptimized', 'libdir=lib'],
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
jansson = dependency('jansson')
libunwind = dependency('libunwind-generic')
pcre2 = dependency('libpcre2-8')
civetweb = subproject('civetweb').get_variable('civetweb_dep')
libiberty = subproject('libiberty').get_variable('libiberty_dep')
nanopb = subproject('nanopb').get_variable('nanopb_dep')

# Whatever the build type: some interposers must end in a tail call, and the signal handler has a
# budget of stack. qemu-user 7.2 enters signal handlers with a stack that is not aligned.
on_program_threads = {
  'override_options': ['optimization=2'],
  'c_args': ['-fno-plt'] + cc.get_supported_arguments('-Wa,-muse-unaligned-vector-move'),
}

subdir('proto')
subdir('assets')
subdir('src/base')
subdir('src/settings')
subdir('src/lib')
subdir('src/abi')
subdir('src/preload')
subdir('src/core')
subdir('src/demo')
subdir('src/cli')

# Here, so that the three land side by side in the build folder. Binding is immediate, since the
# signal handler must never enter the loader.
link_options = ['-Wl,-z,now', '-Wl,--gc-sections', '-Wl,-O1']
# See src/preload/heap/fork.c.
wraps = []
foreach part : ['prefork0', 'prefork1', 'postfork_parent', 'postfork_child']
  wraps += '-Wl,--wrap=je_prof_' + part
endforeach
preload_linked = shared_library(
  'profhttp-linked',
  name_prefix: '',
  name_suffix: 'elf',
  link_whole: [entry_lib, preload_lib, interpose_lib, signals_lib],
  # The archive by its path: given the target, meson would add its folder to the loader's search.
  link_args: link_options + wraps
  + [jemalloc_archive.full_path(), '-Wl,-z,nodelete', '-static-libgcc']
  + ['-Wl,-soname,libprofhttp.so', '-Wl,-T,' + meson.current_source_dir() / 'src/preload/layout.ld']
  + ['-Wl,--version-script=' + meson.current_source_dir() / 'src/preload/exports.map'],
  link_depends: [jemalloc_archive, 'src/preload/exports.map', 'src/preload/layout.ld'],
)
preload = custom_target(
  'libprofhttp.so',
  input: preload_linked,
  output: 'libprofhttp.so',
  command: [finish_link, '@INPUT@', '@OUTPUT@'],
  install: true,
  install_dir: get_option('libdir'),
  install_mode: 'rwxr-xr-x',
)
core = shared_library(
  'profhttp-core',
  link_whole: core_lib,
  link_args: link_options
  + ['-Wl,--version-script=' + meson.current_source_dir() / 'src/core/exports.map'],
  link_depends: 'src/core/exports.map',
  install: true,
  install_dir: get_option('libdir') / 'profhttp',
)
profhttp = executable('profhttp', link_whole: cli_lib, install: true)

install_headers('include/profhttp.h')
import('pkgconfig').generate(
  name: 'profhttp',
  description: 'Optional calls for a program that may run with libprofhttp.so preloaded',
  variables: ['preload=${libdir}/libprofhttp.so'],
)
# The loader finds a bare LD_PRELOAD=libprofhttp.so in /usr/local only through its cache.
if not meson.is_cross_build()
  meson.add_install_script(
    find_program('sh'),
    '-c',
    '[ -n "$DESTDIR" ] || [ ! -w /etc ] || PATH=$PATH:/sbin ldconfig',
  )
endif

if get_option('tests')
  subdir('test')
endif
if get_option('fuzz') or get_option('tests')
  subdir('test/fuzz')
endif
