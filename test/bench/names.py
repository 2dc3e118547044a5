"""Times a capture from its end to the last byte, named, beside `go tool pprof` naming a like one.

usage: names.py

Both profiles are of one process, taken back to back. pprof's time is that of naming alone: what it
needs to start, read and write is taken off. It reads neither symbol tables nor separate debug
files, so it names little; llvm-symbolizer, which reads both, is timed on the same addresses too.
Exits with 1 if a target is missed.
"""

import shutil
import statistics
import sys
import time
from collections import defaultdict
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))

from support import pprof  # noqa: E402
from support.naming import Binary, llvm_frames  # noqa: E402
from support.process import Launcher  # noqa: E402
from support.tools import go_pprof, run  # noqa: E402

SECONDS = 3
ROUNDS = 3
CAPTURE = f"/profile/cpu?seconds={SECONDS}&hz=250"
TARGET_MS = 500
TARGET_FACTOR = 10

SCRIPT = """
    const rows = Array.from({length: 5000}, (_, i) => ({id: i, text: 'row ' + i}));
    for (;;) {
        const text = JSON.stringify(rows.sort(() => Math.random() - 0.5));
        require('zlib').gzipSync(JSON.parse(text.replace(/row (\\d+)/g, '$1')).join());
    }"""


def start_cc1plus(launch):
    source = launch.workdir / "heavy.cc"
    source.write_text("#include <bits/stdc++.h>\n" + "".join(
        f"enum E{i} {{}}; void f(std::map<E{i}, std::vector<E{i}>> &m) {{ m[{{}}].resize(9); }}\n"
        for i in range(2000)))
    run(["g++", "-E", "-o", launch.workdir / "heavy.ii", source])
    compiler = run(["g++", "-print-prog-name=cc1plus"]).stdout.strip()
    return launch([compiler, "-quiet", "-O2", "-fpreprocessed", "heavy.ii", "-o", "/dev/null"])


def start_node(launch):
    return launch([shutil.which("node"), "-e", SCRIPT])


def timed(function, *arguments):
    start = time.perf_counter()
    result = function(*arguments)
    return (time.perf_counter() - start) * 1000, result


def named_share(profile):
    return statistics.mean(bool(location.lines) for location in profile.locations)


def time_llvm(profile):
    by_file = defaultdict(list)
    for location in profile.locations:
        if (mapping := location.mapping) and mapping.file.startswith("/"):
            by_file[mapping.file].append(location.address - mapping.start + mapping.offset)
    total = 0
    for path, offsets in by_file.items():
        addresses = [offset - first + address for first, address, size in Binary.of(path).segments
                     for offset in offsets if 0 <= offset - first < size]
        total += timed(llvm_frames, path, addresses)[0]
    return total


def measure(start):
    """For us and each peer: the milliseconds, and the share of the addresses named, if known."""
    with Launcher() as launch:
        app = start(launch)
        elapsed, response = timed(app.get, CAPTURE)
        unnamed, output = launch.workdir / "unnamed.pb.gz", launch.workdir / "output.pb.gz"
        unnamed.write_bytes(app.get(CAPTURE + "&symbolize=0").ok().body)
        app.kill()
        bare, _ = timed(go_pprof, "-proto", f"-output={output}", "-symbolize=none", unnamed)
        whole, _ = timed(go_pprof, "-proto", f"-output={output}", unnamed)
        return {"profhttp": (elapsed - SECONDS * 1000, named_share(response.profile())),
                "go tool pprof": (whole - bare, named_share(pprof.parse(output.read_bytes()))),
                "llvm-symbolizer": (time_llvm(pprof.parse(unnamed.read_bytes())), None)}


def main():
    missed = False
    for name, start in [("cc1plus", start_cc1plus), ("node", start_node)]:
        rounds = [measure(start) for _ in range(ROUNDS)]
        medians = {}
        for tool in rounds[0]:
            times, shares = zip(*(each[tool] for each in rounds))
            medians[tool] = statistics.median(times)
            named = "" if None in shares else f", {statistics.median(shares):.0%} named"
            print(f"{name}, {tool}: {medians[tool]:.0f} ms "
                  f"({min(times):.0f} to {max(times):.0f}){named}")
        missed |= medians["profhttp"] > min(TARGET_MS, medians["go tool pprof"] / TARGET_FACTOR)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
