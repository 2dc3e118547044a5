"""Polling with a deadline, in place of sleeps that are too short on a busy machine."""

import time


def wait_until(condition, what, timeout=20.0):
    """Calls `condition` until it returns something true, and returns that."""
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < deadline, f"waited {timeout} s for {what}"
        time.sleep(0.01)
    return result


def wait_for_rest(app, timeout=15):
    def stays_asleep():
        before = app.own_wakeups()
        time.sleep(3)
        return app.own_wakeups() == before

    wait_until(stays_asleep, "three seconds without a wake-up", timeout)
