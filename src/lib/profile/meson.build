profile_lib = static_library(
  'profile',
  files(
    'allocator_frames.c',
    'combine.c',
    'copy.c',
    'filter.c',
    'profile.c',
    'prune.c',
    'python_file.c',
    'remarks.c',
    'responsible.c',
    'rules.c',
    'strip.c',
    'view.c',
  ),
  dependencies: [base_dep, pcre2],
)
profile_dep = declare_dependency(link_with: profile_lib, dependencies: base_dep)
