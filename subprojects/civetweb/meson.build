# civetweb ships no pkg-config file: this finds the system's copy (libcivetweb-dev).
project('civetweb', 'c')

civetweb_dep = meson.get_compiler('c').find_library('civetweb', has_headers: 'civetweb.h')
