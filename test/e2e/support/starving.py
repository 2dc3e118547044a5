"""Fails chosen allocations of the profiler, through test/programs/starved/failing_malloc.c."""

import mmap
import struct

from .places import library, user_folder
from .programs import shared_object

COUNT, FIRST, LAST, FAILED_IN_CIVETWEB = range(4)  # the fields of struct plan
NEVER = 1 << 62


def launch_starved(launch, argv):
    """Returns the program, and its struct plan, in which no allocation fails yet."""
    path = user_folder() / "plan"
    path.write_bytes(struct.pack("4q", 0, NEVER, NEVER, 0))
    path.chmod(0o666)
    with open(path, "r+b") as file:
        plan = memoryview(mmap.mmap(file.fileno(), 0)).cast("q")
    preloads = f"{library()} {shared_object('starved/failing_malloc.c')} libjemalloc.so.2"
    return launch(argv, {"LD_PRELOAD": preloads, "FAILING_MALLOC": path}), plan
