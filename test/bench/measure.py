"""What the benchmarks share: taking turns, medians with their spread, and targets."""

import math
import os
import re
import statistics
import struct
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))

from support.places import library  # noqa: E402
from support.programs import shared_object  # noqa: E402
from support.tools import free_port, run  # noqa: E402

GPERFTOOLS = "libprofiler.so.0"
CORES = sorted(os.sched_getaffinity(0))


class Figure(float):
    """A median, which prints with its range."""

    def __new__(cls, values):
        figure = super().__new__(cls, statistics.median(values))
        figure.low, figure.high = min(values), max(values)
        return figure

    def __format__(self, spec):
        return f"{float(self):{spec}} ({self.low:{spec}} to {self.high:{spec}})"


class Ratio(float):
    """The geometric mean of the ratios of paired runs, which prints with its 95% confidence
    interval. With the format "%" it prints as a change."""

    def __new__(cls, ratios):
        logs, freedom = [math.log(ratio) for ratio in ratios], len(ratios) - 1
        students_t = 1.96 + 2.37 / freedom + 2.82 / freedom**2 + 2.56 / freedom**3
        margin = math.exp(students_t * statistics.stdev(logs) / math.sqrt(len(logs)))
        ratio = super().__new__(cls, math.exp(statistics.mean(logs)))
        ratio.low, ratio.high = ratio / margin, ratio * margin
        return ratio

    def __format__(self, spec):
        if spec != "%":
            return Figure.__format__(self, spec)
        doubt = ", which cannot be told from zero" if self.low <= 1 <= self.high else ""
        return f"{self - 1:+.1%} ({self.low - 1:+.1%} to {self.high - 1:+.1%}{doubt})"


def interleave(rounds, contenders):
    """Runs each function once a round. Returns a Figure for each name; for functions that return
    several numbers, a list of them."""
    results = {name: [] for name in contenders}
    for _ in range(rounds):
        for name, function in contenders.items():
            results[name].append(function())
    return {name: [Figure(column) for column in zip(*values)] if isinstance(values[0], tuple)
            else Figure(values) for name, values in results.items()}


def side_by_side(pairs, alone, ours, cores=1):
    """Runs two functions at the same time on the same cores, so that a change in the machine's
    speed meets both. Each returns CPU time. Gives the Ratio of ours to alone, and a Figure of each.
    """
    def pinned(function):
        os.sched_setaffinity(0, CORES[:cores])  # of this thread, and the programs that it starts
        return function()

    results = []
    with ThreadPoolExecutor(2) as pool:
        for pair in range(pairs):
            order = -1 if pair % 2 else 1
            results.append(list(pool.map(pinned, [alone, ours][::order]))[::order])
    return Ratio([b / a for a, b in results]), *(Figure(column) for column in zip(*results))


class Targets:
    """Prints each verdict. The script ends with 1 if any target was missed."""

    def __init__(self):
        self.missed = False

    def check(self, met, words):
        print(f"  {'met   ' if met else 'MISSED'}  {words}", flush=True)
        self.missed |= not met

    def __enter__(self):
        return self

    def __exit__(self, exception, *details):
        if exception is None:
            sys.exit(int(self.missed))


def printed_number(app):
    """The last thing that a program prints, once it has ended."""
    assert app.wait(300) == 0, app.stderr()
    numbers = [line for line in app.stdout().splitlines() if line.replace(".", "").isdigit()]
    return float(numbers[-1])


def kib(app, field):
    """A size from the process's status in /proc."""
    return int(re.search(rf"{field}:\s*(\d+)", app.proc("status").read_text())[1])


class Stopwatch:
    """Times a profiler's SIGPROF handler: see test/programs/bench/stopwatch.c."""

    def __init__(self, launch):
        self.file = launch.workdir / "stopwatch"
        self.library = shared_object("bench/stopwatch.c")

    def behind_profhttp(self):
        return {"LD_PRELOAD": f"{library()} {self.library}", "STOPWATCH_FILE": self.file}

    def before_gperftools(self):
        return {"LD_PRELOAD": f"{self.library} {GPERFTOOLS}", "STOPWATCH_FILE": self.file,
                "CPUPROFILE": self.file.with_name("gperftools.prof"), "CPUPROFILE_FREQUENCY": 99}

    def read(self):
        """Calls, and nanoseconds in them."""
        return struct.unpack("QQ", self.file.read_bytes())


def start_redis(launch, env, preload):
    port = free_port()
    app = launch(["redis-server", "--bind", "127.0.0.1", "--port", port, "--save", ""], env,
                 preload=preload)
    app.wait_for_output("Ready to accept connections")
    launch(["redis-benchmark", "-p", port, "-l", "-q", "-P", 16, "-t", "set,get"], preload=False)
    time.sleep(1)
    return app


def cc1plus_command(folder, functions=2000):
    """The compiler proper. The usual file keeps it busy for more than a minute."""
    source = folder / "heavy.cc"
    source.write_text("#include <bits/stdc++.h>\n" + "".join(
        f"enum E{i} {{}}; void f(std::map<E{i}, std::vector<E{i}>> &m) {{ m[{{}}].resize(9); }}\n"
        for i in range(functions)))
    run(["g++", "-E", "-o", folder / "heavy.ii", source])
    compiler = run(["g++", "-print-prog-name=cc1plus"]).stdout.strip()
    return [compiler, "-quiet", "-O2", "-fpreprocessed", "heavy.ii", "-o", "/dev/null"]
