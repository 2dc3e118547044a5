"""Where things are, and who runs them.

When the tests run as root, programs run as `nobody`, who may be unable to read the checkout.
So whatever they need is copied to a public folder first.
"""

import atexit
import functools
import os
import pwd
import shutil
import tempfile
import threading
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
BUILD = Path(os.environ.get("PROFHTTP_BUILD", ROOT / "build")).resolve()
IS_ROOT = os.geteuid() == 0
USER = pwd.getpwnam("nobody") if IS_ROOT else pwd.getpwuid(os.geteuid())

_publishing = threading.Lock()  # benchmarks start two programs at once


@functools.cache
def stage():
    """A folder that everybody can read, removed when the tests end."""
    folder = Path(tempfile.mkdtemp(prefix="profhttp-test-"))
    folder.chmod(0o755)
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder


def user_folder():
    """A new, empty folder that belongs to the ordinary user."""
    folder = Path(tempfile.mkdtemp(dir=stage()))
    folder.chmod(0o755)
    if IS_ROOT:
        os.chown(folder, USER.pw_uid, USER.pw_gid)
    return folder


def publish(path, subfolder="."):
    """A copy of a file that everybody can read and run. Copies once."""
    with _publishing:
        copy = stage() / subfolder / Path(path).name
        if not copy.exists():
            copy.parent.mkdir(exist_ok=True)
            copy.parent.chmod(0o755)
            shutil.copyfile(path, copy)
            copy.chmod(0o755)
    return copy


def library():
    """The value for LD_PRELOAD."""
    publish(BUILD / "libprofhttp-core.so")
    return publish(BUILD / "libprofhttp.so")
