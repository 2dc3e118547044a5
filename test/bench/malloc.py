"""A malloc and free pair, beside glibc, stock jemalloc with profiling on, and heaptrack.

Then in front of each allocator that a program may keep, beside that allocator alone."""

from measure import Targets, interleave, printed_number
from support.places import library
from support.process import Launcher
from support.programs import program

PAIRS = 20_000_000
ROUNDS = 11
KEPT = {"glibc": "", "tcmalloc": "libtcmalloc_minimal.so.4", "mimalloc": "libmimalloc.so.2"}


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

    for name, file in KEPT.items():
        in_front = {"LD_PRELOAD": f"{library()} {file}", "PROFHTTP_ALLOCATOR": "keep"}
        alone, sampled = interleave(ROUNDS, {
            "alone": pairs(2, {"LD_PRELOAD": file}),
            "sampled": pairs(2, in_front, preload=True),
        }).values()
        print(f"2 threads, ns a pair: {name} {alone:.1f}; profhttp in front of it {sampled:.1f}")
        targets.check(sampled <= 1.2 * alone, f"{sampled / alone:.2f} of {name} (target: 1.2)")
