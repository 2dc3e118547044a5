"""How the library's cost grows with ten times the threads, workers, history or heap.

Settings are the defaults, but for one row: in seconds, the default rate gives the history few
events, so it is also measured at 250 Hz. Added memory is resident memory before any request, less
that of the same program without the library. For workers it is their proportional share (PSS).
The first answer of a process includes loading the core and the symbols, so it is given apart.
"""

import re
import statistics
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from measure import Figure, Targets, interleave, kib, printed_number
from support.process import Launcher, Process
from support.programs import program
from support.waiting import wait_until

ROUNDS = 3
LATER_ANSWERS = 5
SETTLE_SECONDS = 1.5  # a process grows when the history notes its first point, after a second
THREAD_SECONDS = 2
WORKER_SECONDS = 0.1  # of CPU time: one or two samples of the history
HISTORY_SECONDS = 1, 10
PAIRS = 10_000_000

ADDED = "MiB added"
ANSWERS = ["ms for the first answer", "ms for a later answer"]

targets = Targets()


def judge(costs: list[str], small: list[Figure], large: list[Figure]) -> None:
    for cost, before, after in zip(costs, small, large, strict=True):
        ratio = f"{after / before:.1f} times" if before > 0 else "from nothing"
        targets.check(after <= 10 * max(before, 0),
                      f"{cost}: {before:.2f}, then {after:.2f}: {ratio} (target: at most 10)")


def grow(title: str, size: int, measure: Callable[[int], tuple[float, ...]],
         costs: list[str]) -> tuple[list[Figure], list[Figure]]:
    print(f"{size:,}, then {10 * size:,} {title}", flush=True)
    small, large = interleave(ROUNDS, {n: partial(measure, n) for n in (size, 10 * size)}).values()
    judge(costs, small, large)
    return small, large


def resident_mib(app: Process) -> float:
    return kib(app, "VmRSS") / 1024


def answer_ms(app: Process, path: str) -> float:
    start = time.perf_counter()
    app.get(path).ok()
    return 1000 * (time.perf_counter() - start)


def first_and_later_ms(app: Process, path: str) -> tuple[float, float]:
    first, *later = (answer_ms(app, path) for _ in range(1 + LATER_ANSWERS))
    return first, statistics.median(later)


def threads(count: int) -> tuple[float, ...]:
    command = [program("bench/crowd.c"), 2, 1000, count - 2]
    with Launcher() as launch:
        plain = launch(command, preload=False)
        plain.wait_for_output("ready")
        time.sleep(0.2)
        without = resident_mib(plain)
    with Launcher() as launch:
        app = launch(command)
        app.wait_for_output("ready")
        time.sleep(0.5)
        start, before = time.monotonic(), app.own_cpu_ns()
        time.sleep(THREAD_SECONDS)
        own_ms = (app.own_cpu_ns() - before) / 1e6
        return own_ms / (time.monotonic() - start), resident_mib(app) - without


def proportional_mib(pids: list[str]) -> float:
    return sum(int(re.findall(r"\nPss:\s*(\d+)", Path(f"/proc/{pid}/smaps_rollup").read_text())[0])
               for pid in pids) / 1024


def workers(count: int) -> tuple[float, ...]:
    path = "/profile/cpu?last=1m&pid=all"
    with Launcher() as launch:
        plain = launch([program("spikes.c")], preload=False)
        without = proportional_mib([plain.ask("fork 0") for _ in range(count)])
    with Launcher() as launch:
        app = launch([program("spikes.c")])
        for _ in range(count):
            app.send(f"fork {WORKER_SECONDS}")
        wait_until(lambda: app.stdout().count("\n") == count, "the workers' pids", 60)
        time.sleep(SETTLE_SECONDS)
        added = proportional_mib(app.stdout().split()) - without
        times = first_and_later_ms(app, path)
        profile = app.profile(path)
        assert f"Processes: {count + 1}" in profile.comments, profile.comments
        assert len(profile.by_label("pid")) > count / 2
        return added, *times


def history(env: dict[str, int], seconds: int) -> tuple[float, ...]:
    """Each event has a deep stack that no other has."""
    path = "/profile/cpu?last=15m"
    with Launcher() as launch:
        plain = launch([program("spikes.c")], preload=False)
        app = launch([program("spikes.c")], env)
        plain.ask("scatter 0.01")
        app.ask(f"scatter {seconds}")
        time.sleep(SETTLE_SECONDS)
        added = resident_mib(app) - resident_mib(plain)
        times = first_and_later_ms(app, path)
        assert not app.get("/history").json()["profiles"]["cpu"]["shortened"]
        return app.profile(path).total(kind="samples"), added, *times


def grow_history(title: str, env: dict[str, int]) -> None:
    """One round, as the events take long to gather."""
    (few, *small), (many, *large) = interleave(
        1, {seconds: partial(history, env, seconds) for seconds in HISTORY_SECONDS}).values()
    print(f"{float(few):,.0f}, then {float(many):,.0f} events in the history, {title}")
    judge([ADDED, *ANSWERS], small, large)


def heap(mebibytes: int) -> tuple[float, ...]:
    command = [program("bench/pairs.c"), 1, PAIRS, mebibytes]
    with Launcher() as launch:
        plain = launch(command, preload=False)
        plain.wait_for_output("ready")
        without = resident_mib(plain)
    with Launcher() as launch:
        app = launch(command)
        app.wait_for_output("ready")
        time.sleep(SETTLE_SECONDS)
        added = resident_mib(app) - without
        times = first_and_later_ms(app, "/profile/heap")
        assert app.profile("/profile/heap").total(kind="inuse_space") > mebibytes * 2**20 / 2
        return added, *times, printed_number(app)


with targets:
    grow("threads, two of them busy", 100, threads, ["ms of our threads' CPU time a second", ADDED])
    few, many = grow("forked workers", 10, workers, [f"{ADDED} to them all", *ANSWERS])
    print(f"          KiB added to each: {few[0] * 1024 / 10:.0f}, then {many[0] * 1024 / 100:.0f}")
    grow_history("at the default rate", {})
    grow_history("at 250 Hz", {"PROFHTTP_HISTORY_HZ": 250})
    grow("MiB of live small blocks", 200, heap, [ADDED, *ANSWERS, "ns for a malloc and its free"])
