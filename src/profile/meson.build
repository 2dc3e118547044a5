profile_lib = static_library('profile', files('profile.c'), dependencies: base_dep)
profile_dep = declare_dependency(link_with: profile_lib, dependencies: base_dep)
