"""Stand-ins for Parca and Grafana Alloy: what they ask for, when, and what they accept.

The rules are those of Parca's pkg/scrape and pkg/normalizer, and of Alloy's
internal/component/pyroscope/scrape, with the defaults of both.
"""

import time
from collections import Counter

CPU, MEMORY, THREADS, MUTEX, BLOCK = PATHS = [
    "/debug/pprof/profile", "/debug/pprof/allocs", "/debug/pprof/goroutine", "/debug/pprof/mutex",
    "/debug/pprof/block"]
CUMULATIVE_TYPES = {MEMORY: [("alloc_objects", "count"), ("alloc_space", "bytes")],
                    MUTEX: [("contentions", "count"), ("delay", "nanoseconds")],
                    BLOCK: [("contentions", "count"), ("delay", "nanoseconds")]}


class Scraper:
    """One loop, for one profile of one target. Both scrapers run one for each."""

    interval = cpu_seconds = None

    def __init__(self, client, path, pid=None):
        self.client, self.path = client, path
        query = {"pid": pid, "seconds": self.cpu_seconds if path == CPU else None}
        self.query = "&".join(f"{key}={value}" for key, value in query.items() if value)

    def scrape(self):
        began = time.monotonic()
        response = self.client.get(f"{self.path}?{self.query}")
        assert time.monotonic() - began < self.timeout(), f"{self.path} came too late"
        profile = response.profile().check()
        # Both place a profile in time by this, and name its series by its types.
        assert abs(profile.time_nanos / 1e9 - time.time()) < self.timeout() + 5
        assert all(all(pair) for pair in [*profile.sample_types, profile.period_type])
        self.accept(response, profile)
        return profile

    def run(self, seconds):
        """Scrapes at every tick, or at once if the last scrape overran it. Returns the profiles."""
        began, profiles = time.monotonic(), []
        for tick in range(0, seconds, self.interval):
            time.sleep(max(0, began + tick - time.monotonic()))
            profiles.append(self.scrape())
        return profiles


class Parca(Scraper):
    interval = cpu_seconds = 10

    def timeout(self):
        return self.interval + 3

    def accept(self, response, profile):
        assert all("" not in sample.labels for sample in profile.samples)
        # It takes a profile with a duration for a change, and one without for a snapshot.
        assert (profile.duration_nanos > 0) == (self.path == CPU)
        assert not any(comment.startswith("executableInfo=") for comment in profile.comments)


class Alloy(Scraper):
    interval, cpu_seconds = 15, 14
    totals = Counter()

    def timeout(self):
        return 10 + (self.interval - 1 if self.path == CPU else 0)

    def accept(self, response, profile):
        assert response.headers["Content-Type"].startswith("application/octet-stream")
        assert response.body[:2] == b"\x1f\x8b"
        if self.path in CUMULATIVE_TYPES:
            self.subtract(profile)

    def subtract(self, profile):
        """It sends on the growth of each stack's totals, knowing a stack by addresses and labels.

        A total that fell would become a negative sample.
        """
        assert len(profile.sample_types) <= 4
        totals = Counter()
        for kind in CUMULATIVE_TYPES[self.path]:
            column = profile.sample_types.index(kind)
            for sample in profile.samples:
                addresses = tuple(place.address for place in sample.locations)
                totals[kind, addresses, frozenset(sample.labels.items())] += sample.values[column]
        assert not self.totals - totals, "a cumulative value fell"
        self.totals = totals
