"""All the CPU that a profiler adds at 99 Hz to redis under load, as a share of redis's own.

Throughput varies by far more than this from run to run, so the parts are measured and added: time
in the handler, the kernel's delivery of each signal, and the profiler's own threads. For perf it is
its process alone, without the kernel's copying of stacks, so its figure is too low.
"""

import os
import subprocess
import time

from measure import Stopwatch, Targets, interleave, printed_number, start_redis
from support import formats
from support.process import Launcher
from support.programs import program

SECONDS = 30
ROUNDS = 3


def own_seconds(app):
    return formats.metrics(app.get("/metrics").ok().text)["profhttp_cpu_seconds_total"]


def ours(delivery_ns):
    """While the capture runs, and with naming and sending the answer too."""
    with Launcher() as launch:
        stopwatch = Stopwatch(launch)
        app = start_redis(launch, stopwatch.behind_profhttp(), True)
        own, used = own_seconds(app), app.cpu_seconds()
        pending = app.begin("GET", f"/debug/pprof/profile?seconds={SECONDS}")
        time.sleep(SECONDS - 0.2)
        sampling = own_seconds(app) - own
        pending.response().ok()
        everything, used = own_seconds(app) - own, app.cpu_seconds() - used
        calls, nanoseconds = stopwatch.read()
        signals = (nanoseconds + calls * delivery_ns) / 1e9
        return 100 * (signals + sampling) / used, 100 * (signals + everything) / used


def gperftools(delivery_ns):
    with Launcher() as launch:
        stopwatch = Stopwatch(launch)
        app = start_redis(launch, stopwatch.before_gperftools(), False)
        time.sleep(SECONDS)
        calls, nanoseconds = stopwatch.read()
        return 100 * (nanoseconds + calls * delivery_ns) / 1e9 / app.cpu_seconds()


def perf():
    with Launcher() as launch:
        app = start_redis(launch, {}, False)
        used = app.cpu_seconds()
        recorder = subprocess.Popen(
            ["perf", "record", "-q", "-N", "-F", "99", "--call-graph", "dwarf", "-p", str(app.pid),
             "-o", launch.workdir / "perf.data", "sleep", str(SECONDS)])
        _, status, usage = os.wait4(recorder.pid, 0)
        assert status == 0
        return 100 * (usage.ru_utime + usage.ru_stime) / (app.cpu_seconds() - used)


with Targets() as targets, Launcher() as calibration:
    delivery = printed_number(calibration([program("bench/delivery.c")], preload=False))
    figures = interleave(ROUNDS, {"ours": lambda: ours(delivery), "perf": perf,
                                  "gperftools": lambda: gperftools(delivery)})
    sampling, everything = figures["ours"]
    print(f"Delivering a signal: {delivery / 1000:.1f} µs\n"
          f"profhttp {sampling:.3f}%; with naming, once in {SECONDS} s, {everything:.3f}%\n"
          f"gperftools {figures['gperftools']:.3f}%; perf {figures['perf']:.3f}%; neither names")
    targets.check(sampling < 0.2, "under 0.2% while sampling")
    targets.check(everything < 0.2, "under 0.2% with naming")
    targets.check(everything < min(figures["gperftools"], figures["perf"]), "below both peers")
