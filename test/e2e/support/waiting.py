"""Polling with a deadline, in place of sleeps that are too short on a busy machine."""

import time


def wait_until(condition, what, timeout=20.0):
    """Calls `condition` until it returns something true, and returns that."""
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < deadline, f"waited {timeout} s for {what}"
        time.sleep(0.01)
    return result


def switches(app):
    """How often the library's threads have been woken."""
    lines = (line for tid in app.own_threads()
             for line in app.proc(f"task/{tid}/status").read_text().splitlines())
    return sum(int(line.split()[1]) for line in lines if line.startswith("voluntary_ctxt"))


def wait_for_rest(app, timeout=15):
    def stays_asleep():
        before = switches(app)
        time.sleep(3)
        return switches(app) == before

    wait_until(stays_asleep, "three seconds without a wake-up", timeout)
