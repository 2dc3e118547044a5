# Debian's, which has the packages that the tests use.
python = find_program('/usr/bin/python3', 'python3')

benchmark('viewer', python, args: [files('viewer.py'), profhttp], timeout: 300)
benchmark('convert', python, args: [files('convert.py'), profhttp], timeout: 900)

foreach name : ['whole', 'script', 'single', 'handler', 'python_frames', 'overhead', 'malloc', 'mappings', 'dump', 'python_heap', 'startup', 'idle', 'history', 'names', 'dwarf', 'scale', 'growth', 'locks', 'wall']
  benchmark(
    name,
    python,
    args: files(name + '.py'),
    env: {'PROFHTTP_BUILD': meson.project_build_root()},
    depends: [preload, core],
    timeout: 1800,
  )
endforeach
