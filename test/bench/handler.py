"""Time in the SIGPROF handler for each sample, beside gperftools, on cc1plus and python3.

One stopwatch times both handlers, at 99 Hz, from the program's start: the caches are as cold as
they get, and every first sight of an address is counted. The figure is the mean of a run.
"""

import time

from measure import Stopwatch, Targets, cc1plus_command, interleave
from support.pprof import CUT, LOST
from support.process import Launcher
from support.programs import program

SECONDS = 10
ROUNDS = 3
DEPTH_LIMIT = 512


def ours(command):
    with Launcher() as launch:
        stopwatch = Stopwatch(launch)
        app = launch(command(launch.workdir), stopwatch.behind_profhttp())
        profile = app.profile(f"/debug/pprof/profile?seconds={SECONDS}&symbolize=0")
        calls, nanoseconds = stopwatch.read()
        whole = profile.share(lambda sample: sample.stack[-1] not in (CUT, LOST))
        too_deep = profile.share(lambda sample: "[deep]" in sample.stack)
        frames = sum(len(s.locations) * s.values[0] for s in profile.samples) / calls
        return nanoseconds / calls / 1000, whole * 100, too_deep * 100, frames


def gperftools(command):
    with Launcher() as launch:
        stopwatch = Stopwatch(launch)
        launch(command(launch.workdir), stopwatch.before_gperftools(), preload=False)
        time.sleep(SECONDS)
        calls, nanoseconds = stopwatch.read()
        return nanoseconds / calls / 1000


with Targets() as targets:
    for name, command in [("cc1plus", cc1plus_command),
                          ("python3", lambda _: ["/usr/bin/python3", program("busy.py")])]:
        figures = interleave(ROUNDS, {"ours": lambda: ours(command),
                                      "peer": lambda: gperftools(command)})
        (cost, whole, too_deep, frames), peer = figures["ours"], figures["peer"]
        print(f"{name}, {float(frames):.0f} frames: profhttp {cost:.1f} µs; "
              f"gperftools {peer:.1f} µs")
        targets.check(peer / cost >= 10, f"{peer / cost:.1f} times cheaper (target: 10)")
        targets.check(whole >= 99, f"{whole:.2f}% of stacks whole (target: 99); "
                      f"{too_deep:.2f}% deeper than {DEPTH_LIMIT} frames")
