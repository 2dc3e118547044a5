# nanopb ships no pkg-config file: this finds the system's copy (libnanopb-dev).
project('nanopb', 'c')

nanopb_dep = meson.get_compiler('c').find_library('protobuf-nanopb', has_headers: 'pb_encode.h')
