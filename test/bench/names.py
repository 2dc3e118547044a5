"""Times a capture from its end to the last byte, named, beside `go tool pprof` naming a like one.

usage: names.py

Both profiles are of one process, taken back to back. pprof's time is that of naming alone: what it
needs to start, read and write is taken off. Exits with 1 if a target is missed.
"""

import shutil
import statistics
import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))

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


def measure(start):
    """Our milliseconds, pprof's, and the number of addresses."""
    with Launcher() as launch:
        app = start(launch)
        elapsed, response = timed(app.get, CAPTURE)
        unnamed = launch.workdir / "unnamed.pb.gz"
        unnamed.write_bytes(app.get(CAPTURE + "&symbolize=0").ok().body)
        app.kill()
        whole, _ = timed(go_pprof, "-proto", "-output=/dev/null", unnamed)
        bare, _ = timed(go_pprof, "-proto", "-output=/dev/null", "-symbolize=none", unnamed)
        return elapsed - SECONDS * 1000, whole - bare, len(response.profile().locations)


def describe(times):
    return f"{statistics.median(times):.0f} ms ({min(times):.0f} to {max(times):.0f})"


def main():
    missed = False
    for name, start in [("cc1plus", start_cc1plus), ("node", start_node)]:
        ours, theirs, counts = zip(*(measure(start) for _ in range(ROUNDS)))
        factor = statistics.median(theirs) / statistics.median(ours)
        print(f"{name}, {statistics.median(counts)} addresses: {describe(ours)}; "
              f"go tool pprof {describe(theirs)}; {factor:.1f} times faster")
        missed |= statistics.median(ours) > TARGET_MS or factor < TARGET_FACTOR
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
