"""The cost of a sample with 30 Python frames, against a native-only one, beside py-spy --native.

The stopwatch times our handler at 99 Hz, in the same program with and without PROFHTTP_PYTHON=0.
py-spy has no handler: its figure is the CPU time of its own process for each sample, once it has
started. It stops the program for most of that time.
"""

import time
from pathlib import Path

from measure import Stopwatch, Targets, interleave
from support import conda_forge
from support.process import Launcher
from support.programs import program
from support.pythons import DEBIAN, python_lines

SECONDS = 8
ROUNDS = 3
HZ = 99
DEPTH = 30
PROGRAM = "bench/deep.py"


def ours(python: Path, reads_python: bool) -> float:
    with Launcher() as launch:
        stopwatch = Stopwatch(launch)
        app = launch([python, program(PROGRAM)],
                     {**stopwatch.behind_profhttp(), "PROFHTTP_PYTHON": int(reads_python)})
        app.wait_for_output("ready")
        calls_before, nanoseconds_before = stopwatch.read()
        profile = app.profile(f"/profile/cpu?seconds={SECONDS}&hz={HZ}&symbolize=0")
        calls, nanoseconds = stopwatch.read()
        assert profile.share(lambda s: len(python_lines(s)) == DEPTH * reads_python) > 0.99
        return (nanoseconds - nanoseconds_before) / (calls - calls_before) / 1000


def py_spy(python: Path) -> float:
    with Launcher() as launch:
        app = launch([python, program(PROGRAM)], preload=False)
        app.wait_for_output("ready")
        stacks = launch.workdir / "stacks"
        spy = launch([conda_forge.public("py-spy") / "bin/py-spy", "record", "--native", "--pid",
                      app.pid, "--rate", HZ, "--duration", SECONDS, "--format", "raw", "--output",
                      stacks], preload=False, root=True)
        spy.wait_for_output("Sampling process")
        time.sleep(2)
        start, used = time.monotonic(), spy.cpu_seconds()
        time.sleep(SECONDS - 3)
        cores = (spy.cpu_seconds() - used) / (time.monotonic() - start)
        assert spy.wait() == 0, spy.stderr()
        samples = sum(int(line.split()[-1]) for line in stacks.read_text().splitlines())
        return cores * SECONDS / samples * 1e6


with Targets() as targets:
    # Up to 3.10, each Python frame has native frames of its own.
    for name, python in [("Debian's Python", DEBIAN),
                         ("Python 3.10", conda_forge.public("python=3.10") / "bin/python3")]:
        figures = interleave(ROUNDS, {"mixed": lambda: ours(python, True),
                                      "native only": lambda: ours(python, False),
                                      "py-spy --native": lambda: py_spy(python)})
        print(f"{name}, µs a sample: " + "; ".join(f"{key} {figures[key]:.1f}" for key in figures))
        ratio = figures["mixed"] / figures["native only"]
        targets.check(ratio <= 2, f"{ratio:.2f} times a native-only sample (target: 2)")
