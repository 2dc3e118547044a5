"""An anonymous mmap and its munmap, with the library and without it. There is no target."""

from measure import interleave, printed_number
from support.process import Launcher
from support.programs import program

PAIRS = 10_000
ROUNDS = 11


def pairs(preload):
    def measure():
        with Launcher() as launch:
            argv = [program("bench/maps.c"), PAIRS]
            return printed_number(launch(argv, preload=preload, server=False)) / 1000
    return measure


figures = interleave(ROUNDS, {"plain": pairs(False), "profhttp": pairs(True)})
print("µs a pair: " + "; ".join(f"{name} {figure:.2f}" for name, figure in figures.items()))
