"""Time added to /bin/true, from fork to wait: alone, and as a child of a profiled process."""

from measure import GPERFTOOLS, Targets, interleave, printed_number
from support.places import library
from support.process import Launcher
from support.programs import program

LAUNCHES = 200
ROUNDS = 11


def launches(*variables, preload=False):
    def measure():
        with Launcher() as launch:
            argv = [program("bench/launches.c"), LAUNCHES, *variables]
            return printed_number(launch(argv, preload=preload, server=False)) / 1000
    return measure


with Targets() as targets:
    figures = interleave(ROUNDS, {
        "plain": launches(),
        "gperftools": launches(f"LD_PRELOAD={GPERFTOOLS}"),
        "profhttp": launches(f"LD_PRELOAD={library()}", "PROFHTTP_PORT=0"),
        "in a tree": launches(preload=True),
    })
    print("ms a launch: " + "; ".join(f"{name} {figure:.2f}" for name, figure in figures.items()))
    peer, alone, child = (figures[name] - figures["plain"]
                          for name in ("gperftools", "profhttp", "in a tree"))
    targets.check(alone <= 2 * peer, f"{alone:.2f} ms added (target: twice gperftools' {peer:.2f})")
    targets.check(child <= 1, f"{child:.2f} ms added to a fork and exec in a tree (target: 1)")
