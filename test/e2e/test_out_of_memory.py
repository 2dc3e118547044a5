"""An allocation that fails during a request gives a 500 or the right answer, and harms nothing.

A seeded choice of each request's allocations fails: that one alone, or all from it on.
$PROFHTTP_FAILURES multiplies the number chosen.
"""

import functools
import json
import os
import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from support import formats
from support.places import ROOT
from support.pprof import CUT, LOST
from support.programs import program
from support.starving import COUNT, FAILED_IN_CIVETWEB, FIRST, LAST, NEVER, launch_starved
from support.waiting import wait_until

ADMITS_LOSS = "the profile says that samples or processes are missing"
SCALE = int(os.environ.get("PROFHTTP_FAILURES", 1))
SAMPLES = ROOT / "test" / "data" / "formats"


class Starved:
    """steady.c under failing_malloc.c."""

    def __init__(self, launch):
        self.app, self.plan = launch_starved(launch, [program("starved/steady.c")])
        self.app.may_answer_early = True  # if its server cannot even start
        self.before_request = lambda: None
        self.app.wait_for_output("\n")
        wait_until(lambda: len(self.app.get("/processes").json()) == 2, "the child")

    def ask(self, request, first=NEVER, last=NEVER):
        """The response, and the number of allocations that it took."""
        self.before_request()
        self.plan[COUNT] = self.plan[FAILED_IN_CIVETWEB] = 0
        self.plan[LAST], self.plan[FIRST] = last, first
        try:
            return request(self.app), self.plan[COUNT]
        finally:
            self.plan[FIRST] = NEVER

    def check(self, request, gist, expected, failures):
        refusals = 0
        for first, last in failures:
            what = f"with allocations {first} to {last} failing"
            try:
                response, _ = self.ask(request, first, last)
            except OSError as error:
                # civetweb hangs up if it cannot copy the path.
                assert self.plan[FAILED_IN_CIVETWEB], (error, what, self.app.popen.poll())
                continue
            if response.status == 200:
                assert gist(response) in (expected, ADMITS_LOSS), what
            else:
                assert response.status == 500 and "memory" in response.error(500), (what, response)
                refusals += 1
        assert refusals > 0
        assert gist(self.ask(request)[0]) == expected
        mode = self.app.mode()
        assert not self.app.captures() and not mode["cpu_active"] and not mode["memory_suspended"]


def choose_failures(total, count):
    """The first allocations, which set the request up, and others from all over."""
    count *= SCALE
    early = range(min(total, count // 3))
    rest = range(len(early), total)
    chosen = [*early, *random.Random(5).sample(rest, min(len(rest), count - len(early)))]
    return [(n, n) for n in chosen] + [(n, NEVER) for n in chosen[::4]]


def get(path):
    return lambda app: app.get(path)


def convert(sample, to):
    return lambda app: app.post(f"/convert?format={to}", (SAMPLES / sample).read_bytes())


def body(response):
    return response.ok().body


def keys(response):
    return sorted(json.loads(body(response)))


def stacks_of(function, weigh=True):
    """The stacks from the function outwards, and perhaps their weight."""
    def gist(response):
        profile = response.profile().check()
        # A warning of cut stacks may name a process too. Nothing is missing then.
        warnings = [line for line in profile.warnings if CUT not in line]
        if profile.total(LOST) or any("process" in line for line in warnings):
            return ADMITS_LOSS
        stacks = {tuple(sample.stack[sample.stack.index(function):])
                  for sample in profile.samples if function in sample.stack}
        return stacks, weigh and profile.total(function)
    return gist


QUICK = {
    "mode": (get("/mode"), body),
    "set-mode": (lambda app: app.set_heap_active(True), body),
    "status": (get("/status"), keys),
    "memory": (get("/memory"), keys),
    "metrics": (get("/metrics"), lambda response: sorted(formats.metrics(response.ok().text))),
    "processes": (get("/processes"), lambda r: [(p["name"], p["cmdline"]) for p in r.json()]),
    "page": (get("/"), lambda response: response.ok().text.count("<")),
    "symbol": (lambda app: app.post("/pprof/symbol", app.stdout().strip()), body),
    "convert-pprof": (convert("cpu.pb.gz", "svg&strip=a.*b"), body),
    "convert-heap": (convert("heap.heap", "top"), body),
    "convert-mzfg": (convert("cpu.mzfg", "html"), body),
    "heap": (get("/profile/heap"), stacks_of("hold")),
    "heap-of-tree": (get("/profile/heap?pid=all"), stacks_of("hold")),
    "threads": (get("/profile/threads"), stacks_of("wait_here")),
    "threads-of-tree": (get("/profile/threads?pid=all"), stacks_of("wait_here")),
}

TIMED = {
    "cpu": (lambda app: app.post("/cpu", data={"seconds": 1, "hz": 500}),
            stacks_of("burn", weigh=False)),
    "wall": (get("/profile/wall?seconds=1"), stacks_of("wait_here", weigh=False)),
}


def prepare(starved, request, gist, count):
    starved.ask(request)
    response, total = starved.ask(request)
    assert total > 0 and gist(response) != ADMITS_LOSS
    return gist(response), choose_failures(total, count)


@pytest.mark.parametrize("name", QUICK)
def test_a_quick_request(launch, name):
    starved = Starved(launch)
    starved.check(*QUICK[name], *prepare(starved, *QUICK[name], count=24))


@pytest.mark.parametrize("name", TIMED)
def test_a_timed_capture(launch, name):
    # Each request takes a second, so several programs share the failures.
    programs = [Starved(launch) for _ in range(4)]
    expected, failures = prepare(programs[0], *TIMED[name], count=18)
    with ThreadPoolExecutor(len(programs)) as pool:
        for done in [pool.submit(starved.check, *TIMED[name], expected, failures[i::len(programs)])
                     for i, starved in enumerate(programs)]:
            done.result()


def test_every_allocation_of_a_server_that_starts_anew(launch):
    """Its threads are new, so this covers civetweb's start and each thread's variables."""
    def wait_for_idle(starved):
        wait_until(lambda: len(starved.app.own_threads()) == 1, "the server's threads to end")

    # The server lingers after each request, so many programs share the failures.
    programs = [Starved(launch) for _ in range(12)]
    for starved in programs:
        starved.before_request = functools.partial(wait_for_idle, starved)
    response, total = programs[0].ask(get("/mode"))
    failures = [(n, n) for n in range(total)] + [(n, NEVER) for n in range(0, total, 4)]
    with ThreadPoolExecutor(len(programs)) as pool:
        for done in [pool.submit(starved.check, get("/mode"), body, body(response),
                                 failures[i::len(programs)])
                     for i, starved in enumerate(programs)]:
            done.result()


def test_stopping_the_profiler(launch):
    starved = Starved(launch)

    def start():
        # After a failed stop it may still be running.
        starved.app.get("/profiler/start?hz=999")
        used = starved.app.cpu_seconds()
        wait_until(lambda: starved.app.cpu_seconds() > used + 0.04, "some samples")

    starved.before_request = start
    stop = get("/profiler/stop?format=pprof"), stacks_of("burn", weigh=False)
    starved.check(*stop, *prepare(starved, *stop, count=18))
