"""Keeps a program under 999 Hz CPU captures, lock captures and heap dumps, in a `with` block."""

import threading
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPException

from .waiting import wait_until

CAPTURE = "/debug/pprof/profile?hz=999&seconds="
LOCKS = "/profile/locks?seconds=1&symbolize=0"


class Pressure:
    def __init__(self, app):
        self.app = app
        self.profiles = []  # of the CPU
        self.failures = []  # of requests, which some programs have a right to cause
        self._stop = threading.Event()
        self._pool = ThreadPoolExecutor(3)

    def _repeat(self, paths, keep):
        while not self._stop.is_set():
            for path in paths:
                try:
                    response = self.app.get(path, timeout=30)
                except (OSError, HTTPException) as error:
                    self.failures.append((path, error))
                else:
                    if response.status == 200:
                        keep(response.profile().check())
                    else:
                        self.failures.append((path, response))
                self._stop.wait(0.03)

    def __enter__(self):
        # One long capture fills the gaps between the short ones.
        self._long = self.app.begin("GET", f"{CAPTURE}3600")
        wait_until(self.app.captures, "the first capture")
        self._jobs = [self._pool.submit(self._repeat, [f"{CAPTURE}1"], self.profiles.append),
                      self._pool.submit(self._repeat, [LOCKS], lambda profile: None)]
        if self.app.mode()["memory_available"]:
            dumps = ["/heap", "/profile/allocs?symbolize=0"]
            self._jobs.append(self._pool.submit(self._repeat, dumps, lambda profile: None))
        return self

    def __exit__(self, *exception):
        self._stop.set()
        self._long.disconnect()
        for job in self._jobs:
            job.result()
        self._pool.shutdown()
