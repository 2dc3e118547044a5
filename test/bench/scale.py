"""Ten times the threads, stacks or duration, at 999 Hz on two busy cores.

The cost is the CPU time of the library's threads, the answer included, plus the handler's.
"""

from measure import Stopwatch, Targets, interleave
from support import formats
from support.pprof import LOST
from support.process import Launcher
from support.programs import program

ROUNDS = 3


def capture(threads=20, stacks=1000, seconds=2):
    def measure():
        with Launcher() as launch:
            stopwatch = Stopwatch(launch)
            app = launch([program("bench/crowd.c"), threads, stacks], stopwatch.behind_profhttp())
            app.wait_for_output("ready")
            before = formats.metrics(app.get("/metrics").ok().text)
            profile = app.profile(f"/debug/pprof/profile?hz=999&seconds={seconds}")
            after = formats.metrics(app.get("/metrics").ok().text)
            own = after["profhttp_cpu_seconds_total"] - before["profhttp_cpu_seconds_total"]
            return own * 1000 + stopwatch.read()[1] / 1e6, 100 * profile.share(LOST)
    return measure


with Targets() as targets:
    figures = interleave(ROUNDS, {"base": capture(), "threads": capture(threads=200),
                                  "stacks": capture(stacks=10000), "duration": capture(seconds=20)})
    base, _ = figures.pop("base")
    print(f"20 threads, 1,000 stacks, 2 s: {base:.0f} ms")
    for name, (cost, lost) in figures.items():
        targets.check(cost <= 10 * base and lost.high == 0,
                      f"ten times the {name}: {cost:.0f} ms, {cost / base:.1f} times the cost "
                      f"(target: 10); at most {lost.high:.2f}% lost (target: 0)")
