"""Memory kept, and at the peak, when a program with over 100 MB of DWARF is named.

Every compilation unit has samples in it, which is the worst case.
"""

import re
import time

from measure import Targets, kib
from support.process import Launcher
from support.programs import program
from support.tools import run

WANTED_BYTES = 120_000_000
SECONDS = 5


def dwarf_bytes(path):
    sections = run(["size", "-A", path]).stdout
    return sum(map(int, re.findall(r"\.debug_(?:info|line) +(\d+)", sections)))


with Targets() as targets, Launcher() as launch:
    unit = program("bench/unit.cc", "-c", "-fno-eliminate-unused-debug-types")
    large = program("bench/turns.c", *[unit] * (WANTED_BYTES // dwarf_bytes(unit) + 1), "-lstdc++")
    app = launch([large])
    app.wait_for_output("ready")
    app.profile("/profile/cpu?seconds=1&symbolize=0")
    before, resident = kib(app, "RssAnon"), kib(app, "VmRSS")

    start = time.monotonic()
    response = app.get(f"/profile/cpu?seconds={SECONDS}&hz=250")
    delay = time.monotonic() - start - SECONDS
    assert response.profile().share(lambda sample: "shuffle" in sample.stack) > 0.9
    assert any(len(location.lines) > 1 for location in response.profile().locations)
    time.sleep(1)
    kept, peak = (kib(app, "RssAnon") - before) / 1024, (kib(app, "VmHWM") - resident) / 1024
    print(f"{dwarf_bytes(large) / 1e6:.0f} MB of DWARF: named in {delay:.2f} s, "
          f"with {peak:.0f} MiB at the peak")
    targets.check(kept < 10, f"{kept:.1f} MiB kept (target: under 10)")
