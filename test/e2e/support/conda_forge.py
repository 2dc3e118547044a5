"""Packages from conda-forge, installed on demand and kept in the build folder.

Tests get this module from the fixture `conda`, which puts them in the step of that name:

    def test_example(launch, conda):
        app = launch([conda.public("python=3.9") / "bin" / "python3", program("busy.py")])
"""

import fcntl
import hashlib
import re
import shutil

from .places import BUILD, stage
from .tools import run

FOLDER = BUILD / "conda"
TIMEOUT = 900  # seconds, for a test that may have to wait for downloads


def install(*specs):
    """The prefix of an environment with these packages, such as "jemalloc=5.2.0"."""
    # "python>3.9" and "python<3.9" differ only in the digest.
    digest = hashlib.sha256(repr(specs).encode()).hexdigest()[:8]
    prefix = FOLDER / "-".join([*re.findall(r"[\w.]+", specs[0]), digest])
    complete = prefix / ".complete"
    if complete.exists():
        return prefix
    assert shutil.which("micromamba"), f"micromamba is needed to install {specs}"
    FOLDER.mkdir(parents=True, exist_ok=True)
    with open(FOLDER / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not complete.exists():
            shutil.rmtree(prefix, ignore_errors=True)
            run(["micromamba", "create", "--yes", "--quiet", "--prefix", prefix,
                 "--override-channels", "--channel", "conda-forge", *specs], timeout=TIMEOUT)
            complete.touch()
    return prefix


def public(*specs):
    """As `install`, but a copy that the launched programs' user can read. Do not change it."""
    prefix = install(*specs)
    copy = stage() / prefix.name
    if not copy.exists():
        # Hard links cost nothing, but cannot lead to another file system.
        if run(["cp", "--archive", "--link", prefix, copy], check=False).returncode != 0:
            shutil.rmtree(copy, ignore_errors=True)
            run(["cp", "--archive", prefix, copy])
        run(["chmod", "--recursive", "a+rX", copy])
    return copy
