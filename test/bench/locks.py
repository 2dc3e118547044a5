"""An uncontended lock and unlock in a program with two threads, beside plain glibc: while nobody
asks, during a lock capture, and after one. Each run gives its fastest batch of 20,000 pairs."""

from measure import Targets, interleave
from support.process import Launcher
from support.programs import program

PAIRS = 5_000_000
ROUNDS = 21


def pair(kind, preload=True, request=None):
    def measure():
        with Launcher() as launch:
            app = launch([program("bench/lock_pairs.c"), kind, PAIRS], preload=preload)
            app.ask("")
            if request:
                app.get(request).ok()
            return float(app.ask(""))
    return measure


with Targets() as targets:
    for kind in "mutex", "rwlock":
        figures = interleave(ROUNDS, {
            "glibc": pair(kind, preload=False),
            "nobody asks": pair(kind),
            "during a capture": pair(kind, request="/debug/pprof/mutex"),
            "after one": pair(kind, request="/profile/locks?seconds=1"),
        })
        print(f"{kind}, ns a pair: " +
              "; ".join(f"{name} {figure:.1f}" for name, figure in figures.items()))
        for name, target in ("nobody asks", 1.03), ("during a capture", 1.15), ("after one", 1.03):
            ratio = figures[name] / figures["glibc"]
            targets.check(ratio <= target, f"{name}: {ratio:.2f} of glibc (target: {target})")
