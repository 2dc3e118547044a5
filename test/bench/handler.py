"""Time in the SIGPROF handler for each sample, beside other profilers, on cc1plus and python3.

One stopwatch times every handler, at 99 Hz, from the program's start: the caches are as cold as
they get, and every first sight of an address is counted. The figure is the mean of a run.
The peers read no Python frames, so we run with PROFHTTP_PYTHON=0. async-profiler is among them if
ASYNC_PROFILER has the path of its libasyncProfiler.so.
"""

import os
import time
from functools import partial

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
        app = launch(command(launch.workdir),
                     {**stopwatch.behind_profhttp(), "PROFHTTP_PYTHON": 0})
        profile = app.profile(f"/debug/pprof/profile?seconds={SECONDS}&symbolize=0")
        calls, nanoseconds = stopwatch.read()
        whole = profile.share(lambda sample: sample.stack[-1] not in (CUT, LOST))
        too_deep = profile.share(lambda sample: "[deep]" in sample.stack)
        frames = sum(len(s.locations) * s.values[0] for s in profile.samples) / calls
        return nanoseconds / calls / 1000, whole * 100, too_deep * 100, frames


def peer(command, environment):
    with Launcher() as launch:
        stopwatch = Stopwatch(launch)
        launch(command(launch.workdir), environment(stopwatch), preload=False)
        time.sleep(SECONDS)
        calls, nanoseconds = stopwatch.read()
        return nanoseconds / calls / 1000


def before_async_profiler(stopwatch):
    return {"LD_PRELOAD": f"{stopwatch.library} {os.environ['ASYNC_PROFILER']}",
            "STOPWATCH_FILE": stopwatch.file,
            "ASPROF_COMMAND": "start,event=ctimer,cstack=dwarf,interval=10101010,file=o.collapsed"}


# How to start each, and how many times cheaper we mean to be.
PEERS = {"gperftools": (Stopwatch.before_gperftools, 10)}
if "ASYNC_PROFILER" in os.environ:
    PEERS["async-profiler"] = (before_async_profiler, 3)

with Targets() as targets:
    for name, command in [("cc1plus", cc1plus_command),
                          ("python3", lambda _: ["/usr/bin/python3", program("busy.py")])]:
        figures = interleave(ROUNDS, {"ours": partial(ours, command), **{
            other: partial(peer, command, start) for other, (start, _) in PEERS.items()}})
        cost, whole, too_deep, frames = figures["ours"]
        print(f"{name}, {float(frames):.0f} frames: profhttp {cost:.1f} µs")
        for other, (_, target) in PEERS.items():
            times = figures[other] / cost
            targets.check(times >= target, f"{other} {figures[other]:.1f} µs: "
                          f"{times:.1f} times cheaper (target: {target})")
        targets.check(whole >= 99, f"{whole:.2f}% of stacks whole (target: 99); "
                      f"{too_deep:.2f}% deeper than {DEPTH_LIMIT} frames")
