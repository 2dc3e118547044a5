"""Compiles the sources in test/programs on demand, and keeps the results in the build folder."""

import hashlib
import os
import tempfile
from pathlib import Path

from .places import BUILD, ROOT, publish
from .tools import run

SOURCES = ROOT / "test" / "programs"

# As distributions build: optimised, and without frame pointers.
NATIVE = ["-O2", "-g", "-fomit-frame-pointer", "-pthread", "-D_GNU_SOURCE", "-Wall", "-Wextra",
          f"-I{SOURCES}", f"-I{ROOT / 'include'}"]
COMPILERS = {
    ".c": ["gcc", *NATIVE],
    ".cc": ["g++", *NATIVE],
    ".rs": ["rustc", "-O", "-g", "--edition=2021"],
    ".go": ["go", "build"],
}


def program(source, *flags, compiler=None):
    """The path of `source` (relative to test/programs), compiled with `flags`.

    `compiler` replaces the usual one, such as "clang" for gcc. A script is only copied.
    """
    path = SOURCES / source
    if path.suffix not in COMPILERS:
        return publish(path, "scripts")
    usual, *options = COMPILERS[path.suffix]
    command = [compiler or usual, *options]
    flags = [str(flag) for flag in flags]
    headers = sorted([*SOURCES.rglob("*.h"), *ROOT.glob("include/*.h")])
    digest = hashlib.sha256(repr([source, command, flags]).encode())
    for dependency in [path, *headers]:
        digest.update(dependency.read_bytes())

    name = f"lib{path.stem}.so" if "-shared" in flags else path.stem
    output = BUILD / "test-programs" / digest.hexdigest()[:16] / name
    if not output.exists():
        output.parent.mkdir(parents=True, exist_ok=True)
        # Renamed into place, as another run of the tests may want the same program.
        with tempfile.TemporaryDirectory(dir=output.parent) as scratch:
            fresh = Path(scratch) / name
            run([*command, "-o", fresh, path, *flags])
            os.replace(fresh, output)
    return publish(output, output.parent.name)


def shared_object(source, *flags, compiler=None):
    """As `program`, for a library."""
    return program(source, "-shared", "-fPIC", *flags, compiler=compiler)
