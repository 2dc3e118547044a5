profile_lib = static_library(
  'profile',
  files('allocator_frames.c', 'combine.c', 'copy.c', 'profile.c', 'remarks.c', 'strip.c', 'view.c'),
  dependencies: [base_dep, pcre2],
)
profile_dep = declare_dependency(link_with: profile_lib, dependencies: base_dep)
