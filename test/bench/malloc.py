"""A malloc and free pair, beside glibc, stock jemalloc with profiling on, and heaptrack."""

from measure import Targets, interleave, printed_number
from support.process import Launcher
from support.programs import program

PAIRS = 20_000_000
ROUNDS = 11


def pairs(threads, env=None, preload=False, wrapper=(), count=PAIRS):
    def measure():
        with Launcher() as launch:
            argv = [*wrapper, program("bench/pairs.c"), threads, count]
            return printed_number(launch(argv, env, preload=preload, server=False))
    return measure


with Targets() as targets:
    for threads in (1, 2):
        figures = interleave(ROUNDS, {
            "glibc": pairs(threads),
            "profhttp": pairs(threads, preload=True),
            "PROFHTTP_ENABLE=0": pairs(threads, {"PROFHTTP_ENABLE": 0}, preload=True),
            "jemalloc, prof:true": pairs(
                threads, {"LD_PRELOAD": "libjemalloc.so.2", "MALLOC_CONF": "prof:true"}),
            "heaptrack": pairs(threads, wrapper=["heaptrack"], count=PAIRS // 100),
        })
        print(f"{threads} thread(s), ns a pair: " +
              "; ".join(f"{name} {figure:.1f}" for name, figure in figures.items()))
        sampling, off = (figures[name] / figures["glibc"]
                         for name in ("profhttp", "PROFHTTP_ENABLE=0"))
        targets.check(sampling <= 0.85, f"{sampling:.2f} of glibc (target: 0.85)")
        targets.check(off <= 1.05, f"{off:.2f} of glibc when switched off (target: 1.05)")
