# libiberty ships no pkg-config file: this finds the system's copy (libiberty-dev).
project('libiberty', 'c')

libiberty_dep = meson.get_compiler('c').find_library('iberty', has_headers: 'libiberty/demangle.h')
