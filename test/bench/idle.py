"""Private memory and wake-ups that the library adds to an idle program.

Private memory is anonymous memory: pages of files are shared, or can be dropped.
"""

import re
import time

from measure import Targets, kib
from support.process import Launcher
from support.programs import program

SECONDS = 10


def wakeups(app):
    return sum(int(count) for tid in app.own_threads() for count in re.findall(
        r"ctxt_switches:\s*(\d+)", app.proc(f"task/{tid}/status").read_text()))


with Targets() as targets, Launcher() as launch:
    plain = launch([program("burn.c"), "idle"], preload=False)
    app = launch([program("burn.c"), "idle"])
    for state, paths in [("never asked", []),
                         ("after captures", ["/", "/metrics", "/profile/wall?seconds=1", "/heap"])]:
        for path in paths:
            app.get(path).ok()
        time.sleep(3)  # the history notes two more points after the last work
        before = wakeups(app)
        time.sleep(SECONDS)
        rate = (wakeups(app) - before) / SECONDS
        added = (kib(app, "RssAnon") - kib(plain, "RssAnon")) / 1024
        targets.check(added < 3,
                      f"{state}: {added:.2f} MiB of private memory added (target: under 3)")
        targets.check(rate <= 1, f"{state}: {rate:.1f} wake-ups a second (target: at most 1)")
