"""The CPU time of a Python program that does little but allocate, beside memray.

It runs on Debian's Python and on conda-forge's. memray sees small objects only when it traces
Python's allocators, and then records every one, so it is measured both ways."""

from collections.abc import Callable
from pathlib import Path

from measure import Targets, printed_number, side_by_side
from support import conda_forge
from support.process import Launcher
from support.programs import program

DEBIAN = Path("/usr/bin/python3")
ROUNDS = 7
WORK = 30


def seconds(python: Path, *options: str, preload: bool = False,
            env: dict[str, int] | None = None) -> Callable[[], float]:
    def measure() -> float:
        with Launcher() as launch:
            argv = [python, *options, program("bench/objects.py"), WORK]
            return float(printed_number(launch(argv, env, preload=preload, server=False)))
    return measure


with Targets() as targets:
    with_memray = conda_forge.public("python=3.13", "memray") / "bin/python3"
    memray = ["-m", "memray", "run", "--quiet", "--output", "memray.bin"]
    for name, python in ("Debian's Python", DEBIAN), ("Python 3.13", with_memray):
        contenders = {
            "profhttp": seconds(python, preload=True),
            "PROFHTTP_PYTHON=0": seconds(python, preload=True, env={"PROFHTTP_PYTHON": 0}),
        }
        if python == with_memray:
            contenders["memray"] = seconds(python, *memray)
            contenders["memray with small objects"] = seconds(
                python, *memray, "--trace-python-allocators")
        ratios = {key: side_by_side(ROUNDS, seconds(python), contender)[0]
                  for key, contender in contenders.items()}
        print(f"{name}: " + "; ".join(f"{key} {ratio:%}" for key, ratio in ratios.items()))
        targets.check(ratios["profhttp"] <= 1.05, f"{ratios['profhttp']:%} (target: 5%)")
