"""The program's signals do not wake the service thread, where the kernel allows that."""

import os
import re
import signal
import time
from pathlib import Path


def can_poll_a_futex():
    version = tuple(map(int, re.findall(r"\d+", os.uname().release)[:2]))
    return (version >= (6, 7) and "Seccomp:\t0" in Path("/proc/self/status").read_text()
            and Path("/proc/sys/kernel/io_uring_disabled").read_text() == "0\n")


def test_signals_that_the_program_handles_leave_our_thread_asleep(launch):
    script = ("import signal, sys, time\nsignal.signal(signal.SIGUSR1, lambda *_: None)\n"
              "while time.process_time() < 0.5: pass\n"
              "print('ready', flush=True)\nsys.stdin.read()")
    app = launch(["/usr/bin/python3", "-c", script])
    app.wait_for_output("ready")
    app.get("/status").ok()
    [tid] = [tid for tid, name in app.own_threads().items() if name.startswith("profhttp:")]

    def sleeps():
        status = app.proc(f"task/{tid}/status").read_text()
        return int(re.search(r"^voluntary_ctxt_switches:\s*(\d+)", status, re.MULTILINE)[1])

    before = sleeps()
    for _ in range(300):
        os.kill(app.pid, signal.SIGUSR1)
        time.sleep(0.002)
    assert (sleeps() - before < 100) == can_poll_a_futex()
