"""CPU time and peak memory of whole programs with the defaults, beside no library.

Usage: [PAIRS=N] whole.py [PROGRAM...] [VARIABLE=VALUE...]

A figure is the kernel's account of a program's whole life, with all its threads and children. For
CPU time, the two of a pair do the same work at the same time on one core, so that a change in the
machine's speed meets both; their clients have the other core. Memory is measured in runs of its
own, on all cores, because allocators size themselves by those.
"""

import os
import signal
import sys
from functools import partial
from threading import Barrier

from measure import CORES, Targets, interleave, side_by_side
from support.process import Launcher
from support.programs import program
from support.trees import is_listening
from support.waiting import wait_until
from workloads import WORKLOADS

PAIRS = int(os.environ.get("PAIRS", 10))
MEMORY_ROUNDS = 3
SETTINGS = dict(word.split("=", 1) for word in sys.argv[1:] if "=" in word)


def use(workload, preload, start=None):
    """Seconds of CPU time, and MiB. `start` is a barrier that the other of a pair shares."""
    with Launcher() as launch:
        work = workload(launch)
        if start:
            start.wait(300)
        app = launch(work.command, SETTINGS if preload else {}, preload=preload, server=False,
                     wrapper=[program("bench/meter.c")])
        if work.port:
            wait_until(lambda: is_listening(work.port), "the server", 60)
            elsewhere = ["taskset", "--cpu-list", CORES[-1]] if start else []
            for command in work.clients:
                client = launch([*elsewhere, *command], preload=False)
                assert client.wait(300) == 0, client.stderr()
            app.popen.send_signal(signal.SIGTERM)
        assert app.wait(300) == 0, app.stderr()
        assert len(app.log()) == preload, app.stderr()
        seconds, kib = app.stdout().split()[-2:]
        return float(seconds), int(kib) / 1024


def cpu_seconds(workload, preload, start):
    return use(workload, preload, start)[0]


with Targets() as targets:
    for name in [word for word in sys.argv[1:] if "=" not in word] or WORKLOADS:
        workload, limit, start = WORKLOADS[name], 3 if name == "flask" else 1, Barrier(2)
        cpu, _, _ = side_by_side(PAIRS, partial(cpu_seconds, workload, False, start),
                                 partial(cpu_seconds, workload, True, start))
        targets.check(cpu <= 1 + limit / 100, f"{name}: CPU {cpu:%} (target: {limit}%)")
        (_, alone), (_, ours) = interleave(MEMORY_ROUNDS, {
            preload: partial(use, workload, preload) for preload in (False, True)}).values()
        targets.check(ours <= alone * 1.05 + 4,
                      f"{name}: {ours:.1f} MiB beside {alone:.1f}: {ours / alone - 1:+.1%}, "
                      f"{ours - alone:+.1f} MiB (target: 5% plus 4 MiB)")
