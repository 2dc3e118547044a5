"""What a wall capture of 1,000 idle threads at 99 Hz costs.

The figure is the CPU time of the whole process from the request to the answer, names included.
"""

import time

from measure import Figure, Targets
from support.process import Launcher
from support.programs import program

THREADS = 1000
SECONDS = 10
ROUNDS = 3


def percent_of_a_core(app):
    cpu, start = app.cpu_seconds(), time.monotonic()
    answer = app.get(f"/profile/wall?seconds={SECONDS}&hz=99")
    percent = 100 * (app.cpu_seconds() - cpu) / (time.monotonic() - start)
    waited = answer.profile().total("waits_for_work") / 1e9
    assert abs(waited / (THREADS * SECONDS) - 1) < 0.05, f"the profile has {waited} s of waiting"
    return percent


with Targets() as targets, Launcher() as launch:
    app = launch([program("waits.c"), "idle", THREADS])
    app.wait_for_output("ready")
    cost = Figure([percent_of_a_core(app) for _ in range(ROUNDS)])
    targets.check(cost < 5, f"{THREADS} idle threads: {cost:.1f}% of a core (target: under 5)")
