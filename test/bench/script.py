"""The time that a shell script takes to start 500 small programs, beside no library.

Runs with and without take turns. dash starts a program with vfork, and bash with fork."""

import time

from measure import Ratio, Targets
from support.process import Launcher

PAIRS = 15
SCRIPT = """
i=0
while [ $i -lt 125 ]; do
    i=$((i + 1))
    basename /a/b
    cat /etc/passwd
    grep -c root /etc/passwd
    date
done >/dev/null
"""


def seconds(shell, preload):
    with Launcher() as launch:
        start = time.monotonic()
        app = launch([shell, "-ec", SCRIPT], preload=preload, server=False)
        assert app.popen.wait() == 0, app.stderr()
        return time.monotonic() - start


with Targets() as targets:
    for shell in "dash", "bash":
        times = [(seconds(shell, False), seconds(shell, True)) for _ in range(PAIRS)]
        ratio = Ratio([ours / alone for alone, ours in times])
        added = sum(ours - alone for alone, ours in times) / PAIRS / 500 * 1000
        targets.check(ratio <= 1.5, f"{shell}: {ratio:.2f} times as long, or {added:.2f} ms more "
                                    "for each program (target: 1.5)")
