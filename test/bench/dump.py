"""The longest malloc of a program that allocates without rest, while its heap is dumped.

Every stack holds one sampled block. Where jemalloc samples, 8,000 is the most that is dumped
unasked."""

from collections.abc import Callable

from measure import Targets, interleave
from support.process import Launcher
from support.programs import program

ROUNDS = 5
BY_JEMALLOC = {"MALLOC_CONF": "prof:true"}


def longest_wait(stacks: int, env: dict[str, str]) -> Callable[[], float]:
    def measure() -> float:
        with Launcher() as launch:
            app = launch([program("heap.c")], {"PROFHTTP_HEAP_SAMPLE_BYTES": 256, **env})
            app.ask(f"hoard {stacks}")
            app.get("/status").ok()
            app.send("stall 3")
            app.get("/profile/heap?symbolize=0").ok()
            assert app.wait() == 0
            return float(app.stdout().split()[-1])
    return measure


with Targets() as targets:
    figures = interleave(ROUNDS, {
        "jemalloc, 8,000 stacks": longest_wait(8000, BY_JEMALLOC),
        "jemalloc, 100,000 stacks": longest_wait(100_000, BY_JEMALLOC),
        "in front of glibc, 100,000 stacks": longest_wait(100_000, {"PROFHTTP_ALLOCATOR": "keep"}),
    })
    for name, figure in figures.items():
        print(f"{name}: {figure:.1f} ms")
    for name in "jemalloc, 8,000 stacks", "in front of glibc, 100,000 stacks":
        targets.check(figures[name] < 20, f"{name}: {float(figures[name]):.1f} ms (target: 20)")
