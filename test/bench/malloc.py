"""A malloc and free pair, beside glibc, stock jemalloc with profiling on, and heaptrack.

Then in front of each allocator that a program may keep, beside that allocator alone.
Each runs side by side with what it is compared to."""

from measure import Targets, printed_number, side_by_side
from support.places import library
from support.process import Launcher
from support.programs import program

PAIRS = 20_000_000
ROUNDS = 9
KEPT = {"glibc": "", "tcmalloc": "libtcmalloc_minimal.so.4", "mimalloc": "libmimalloc.so.2"}


def pairs(threads, env=None, preload=False, wrapper=(), count=PAIRS):
    def measure():
        with Launcher() as launch:
            argv = [*wrapper, program("bench/pairs.c"), threads, count]
            return printed_number(launch(argv, env, preload=preload, server=False))
    return measure


def compare(targets, name, threads, alone, ours, target):
    ratio, theirs, cost = side_by_side(ROUNDS, alone, ours, cores=threads)
    words = f"{threads} thread(s), {name}: {ratio:.2f}; {cost:.1f} ns beside {theirs:.1f}"
    if target:
        targets.check(ratio <= target, f"{words} (target: {target})")
    else:
        print(f"          {words}")


with Targets() as targets:
    stock = {"LD_PRELOAD": "libjemalloc.so.2", "MALLOC_CONF": "prof:true"}
    for threads in (1, 2):
        for name, contender, target in [
                ("profhttp", pairs(threads, preload=True), 0.85),
                ("PROFHTTP_ENABLE=0", pairs(threads, {"PROFHTTP_ENABLE": 0}, preload=True), 1.05),
                ("jemalloc, prof:true", pairs(threads, stock), None),
                ("heaptrack", pairs(threads, wrapper=["heaptrack"], count=PAIRS // 100), None)]:
            compare(targets, f"{name} to glibc", threads, pairs(threads), contender, target)

    for name, file in KEPT.items():
        in_front = {"LD_PRELOAD": f"{library()} {file}", "PROFHTTP_ALLOCATOR": "keep"}
        compare(targets, f"in front of {name}", 2, pairs(2, {"LD_PRELOAD": file}),
                pairs(2, in_front, preload=True), 1.2)
