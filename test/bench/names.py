"""Times a capture from its end to the last byte, named, beside `go tool pprof` naming a like one.

Both profiles are of one process, taken back to back. pprof's time is that of naming alone: what it
needs to start, read and write is taken off. It reads neither symbol tables nor separate debug
files, so it names little; llvm-symbolizer, which reads both, is timed on the same addresses too.
A heap profile is timed beside jeprof on a dump of the same heap.
"""

import shutil
import statistics
import time
from collections import defaultdict

from measure import Targets, cc1plus_command, interleave
from support import pprof
from support.naming import Binary, llvm_frames
from support.process import Launcher
from support.tools import go_pprof, jeprof

SECONDS = 3
ROUNDS = 3
CAPTURE = f"/profile/cpu?seconds={SECONDS}&hz=250&guard=0"
TARGET_MS = 500
TARGET_FACTOR = 10

SCRIPT = """
    const rows = Array.from({length: 5000}, (_, i) => ({id: i, text: 'row ' + i}));
    for (;;) {
        const text = JSON.stringify(rows.sort(() => Math.random() - 0.5));
        require('zlib').gzipSync(JSON.parse(text.replace(/row (\\d+)/g, '$1')).join());
    }"""


def start_cc1plus(launch):
    return launch(cc1plus_command(launch.workdir))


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
    """Milliseconds for us, pprof and llvm-symbolizer; what share the first two named; and
    milliseconds for a heap profile, by us and by jeprof."""
    with Launcher() as launch:
        app = start(launch)
        elapsed, response = timed(app.get, CAPTURE)
        unnamed, output = launch.workdir / "unnamed.pb.gz", launch.workdir / "output.pb.gz"
        unnamed.write_bytes(app.get(CAPTURE + "&symbolize=0").ok().body)
        heap, _ = timed(lambda: app.get("/heap").ok())
        dump = launch.workdir / "dump.heap"
        dump.write_bytes(app.get("/heap?format=jemalloc").ok().body)
        app.kill()
        bare, _ = timed(go_pprof, "-proto", f"-output={output}", "-symbolize=none", unnamed)
        whole, _ = timed(go_pprof, "-proto", f"-output={output}", unnamed)
        llvm = time_llvm(pprof.parse(unnamed.read_bytes()))
        return (elapsed - SECONDS * 1000, whole - bare, llvm,
                named_share(response.profile()), named_share(pprof.parse(output.read_bytes())),
                heap, timed(jeprof, "--text", app.argv[0], dump)[0])


with Targets() as targets:
    figures = interleave(ROUNDS, {"cc1plus": lambda: measure(start_cc1plus),
                                  "node": lambda: measure(start_node)})
    for name, (ours, go, llvm, our_share, go_share, heap, perl) in figures.items():
        print(f"{name}, CPU, ms: profhttp {ours:.0f}, {float(our_share):.0%} named; go tool pprof "
              f"{go:.0f}, {float(go_share):.0%} named; llvm-symbolizer {llvm:.0f}\n"
              f"{name}, heap, ms: profhttp {heap:.0f}; jeprof {perl:.0f}")
        targets.check(max(ours, heap) < TARGET_MS, f"under {TARGET_MS} ms")
        for peer, ratio in [("go tool pprof", go / ours), ("jeprof", perl / heap)]:
            targets.check(ratio >= TARGET_FACTOR,
                          f"{ratio:.1f} times as fast as {peer} (target: {TARGET_FACTOR})")
