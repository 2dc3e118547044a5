"""Builds test programs for other C libraries, to run under those libraries' own loaders."""

import re

from .places import ROOT, user_folder
from .programs import SOURCES
from .tools import run


class Libc:
    def __init__(self, compiler, program_flags=()):
        self.compiler, self.program_flags = compiler, program_flags

    def build(self, source, *flags):
        """As `program`, but without -pthread unless it is among the flags."""
        output = user_folder() / (SOURCES / source).stem
        run([*self.compiler, "-O2", "-g", "-D_GNU_SOURCE", f"-I{SOURCES}", f"-I{ROOT / 'include'}",
             "-o", output, SOURCES / source, *flags, "-ldl",
             *(() if "-shared" in flags else self.program_flags)])
        return output


def musl():
    return Libc(["musl-gcc"])


def glibc_root(conda, version):
    return conda.public(f"sysroot_linux-64={version}") / "x86_64-conda-linux-gnu" / "sysroot"


def glibc(conda, version):
    root = glibc_root(conda, version)
    folder = root / "lib64"
    # The path is of the older kind, which also holds for the libraries that others load.
    return Libc(["gcc", f"--sysroot={root}", f"-B{root}/usr/lib64", f"-L{folder}",
                 f"-L{root}/usr/lib64"],
                [f"-Wl,--dynamic-linker={folder}/ld-linux-x86-64.so.2",
                 f"-Wl,--disable-new-dtags,-rpath={folder}"])


def assert_runs_the_same(launch, argv, reason, env=None, wrapper=()):
    """The program prints and returns what it does alone, and one line gives the reason."""
    alone = launch(argv, env, preload=False, wrapper=wrapper)
    app = launch(argv, env, server=False, wrapper=wrapper)
    assert (app.wait(), app.stdout()) == (alone.wait(), alone.stdout())
    assert alone.stdout() and alone.stderr() == ""
    assert re.fullmatch(rf"profhttp: no profiling in process \d+: .*{reason}.*\n", app.stderr())
    return app
