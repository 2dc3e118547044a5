"""What a program with one thread pays because ours ends glibc's shortcuts for such programs.

A loop of getc, and malloc with PROFHTTP_HEAP=0, side by side with no library. With
PROFHTTP_PORT=off we have no thread."""

from functools import partial

from measure import Targets, printed_number, side_by_side
from support.process import Launcher
from support.programs import program

PAIRS = 9


def nanoseconds(argv, env=None):
    with Launcher() as launch:
        return printed_number(launch(argv, env, preload=env is not None, server=False))


with Targets() as targets:
    for name, argv, env in [
            ("getc", [program("bench/characters.c"), 100_000_000], {}),
            ("malloc", [program("bench/pairs.c"), 1, 20_000_000], {"PROFHTTP_HEAP": 0})]:
        for how, more in ("with our thread", {}), ("without", {"PROFHTTP_PORT": "off"}):
            ratio, alone, ours = side_by_side(PAIRS, partial(nanoseconds, argv),
                                              partial(nanoseconds, argv, env | more))
            targets.check(ratio <= 1.05, f"{name}, {how}: {ratio:.2f}; {ours:.1f} ns beside "
                                         f"{alone:.1f} (target: 1.05)")
