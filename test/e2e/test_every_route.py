"""One brief check of each route, so that scripts/test quick touches them all."""

import re

import pytest

from support import formats
from support.places import ROOT
from support.programs import program

pytestmark = pytest.mark.quick

MIB = 1 << 20
CPU = "seconds=1&hz=499"


@pytest.fixture
def app(launch):
    """Keeps 64 MiB in site_a, and waits for input."""
    app = launch([program("heap.c")])
    app.ask(f"keep a 2 {32 * MIB}")
    return app


@pytest.fixture
def busy(launch):
    """Spends most of its time in burn_sixty."""
    return launch([program("burn.c"), "shares"])


@pytest.fixture
def contended(launch):
    """Its threads wait for hot_mutex."""
    return launch([program("locks/contend.c"), "mutex", 5000])


def every_route():
    """The paths of the library's table of routes."""
    row = re.compile(r'^    \{"(/[^"]*)", [^,]+,', re.MULTILINE)
    tables = (row.findall(path.read_text()) for path in (ROOT / "src").rglob("*.c"))
    [table] = [paths for paths in tables if "/profile/cpu" in paths]
    return set(table)


# For each route, the fixture that it is asked of, and a function of that program and the path.
CHECKS = {}


def checks(*paths, of="app"):
    def register(check):
        CHECKS.update({path: (of, check) for path in paths})
    return register


@checks("/")
def control_page(app, path):
    assert f"pid {app.pid}" in app.get(path).ok().text


@checks("/static/")
def script_of_the_control_page(app, path):
    script = re.search(r'static/([^"]+\.js)', app.get("/").ok().text)[1]
    assert "javascript" in app.get(path + script).ok().headers["Content-Type"]


@checks("/history")
def series(app, path):
    assert app.get(path).json()["heap_bytes"][-1] >= 64 * MIB


@checks("/mode")
def mode(app, path):
    assert app.get(path).json()["memory_active"]
    assert not app.post(path, data={"memory_active": False}).json()["memory_active"]


@checks("/status")
def status(app, path):
    assert app.get(path).json()["pid"] == app.pid


@checks("/metrics")
def metrics(app, path):
    assert formats.metrics(app.get(path).ok().text)["jemalloc_allocated"] >= 64 * MIB


@checks("/deadlocks")
def deadlocks(app, path):
    assert app.get(path).json() == []


@checks("/memory")
def memory(app, path):
    answer = app.get(path).json()
    assert sum(answer["parts"].values()) == answer["resident_bytes"] > 0


@checks("/processes")
def processes(app, path):
    assert [entry["pid"] for entry in app.get(path).json()] == [app.pid]


@checks("/targets")
def targets(app, path):
    assert [target["labels"]["__param_pid"] for target in app.get(path).json()] == [str(app.pid)]


@checks("/heap", "/profile/heap", "/profile/allocs", "/profile/peak", "/debug/pprof/heap",
        "/debug/pprof/allocs")
def heap_profile(app, path):
    assert app.profile(path).check().total("site_a") == pytest.approx(64 * MIB, rel=0.02)


@checks("/profile/mmap")
def mmap_profile(app, path):
    """All of this program's memory is malloc's, but for its stack and its variables."""
    profile = app.profile(path).check()
    assert 0 < profile.total("[unseen]") == profile.total() < 8 * MIB


@checks("/pprof/heap")
def heap_as_text(app, path):
    heap = app.post("/convert", app.get(path).ok().body).profile()
    assert heap.total("site_a") == pytest.approx(64 * MIB, rel=0.02)


@checks("/convert")
def convert(app, path):
    assert app.post(path, "main;work 3\n").profile().check().total("work") == 3


@checks("/profile/cpu", "/debug/pprof/profile", of="busy")
def cpu_profile(app, path):
    assert app.profile(f"{path}?{CPU}").check().total("burn_sixty")


@checks("/cpu", of="busy")
def posted_cpu_profile(app, path):
    assert app.post(path, data={"seconds": 1, "hz": 499}).profile().check().total("burn_sixty")


@checks("/pprof/profile", of="busy")
def legacy_cpu_profile(app, path):
    assert formats.legacy_cpu(app.get(f"{path}?{CPU}").ok().body).stacks


@checks("/profiler/start")
def start(app, path):
    app.get(path).ok()
    assert app.mode()["cpu_active"]


@checks("/profiler/stop", of="busy")
def stop(app, path):
    assert app.profile_of_cpu_time(0.2, hz=499).check().total("burn_sixty")
    assert "not running" in app.get(path).error(400)


@checks("/profile/wall")
def wall_profile(app, path):
    assert app.profile(f"{path}?seconds=1").check().share("main") > 0.9


@checks("/profile/locks", "/debug/pprof/mutex", "/debug/pprof/block", of="contended")
def lock_profile(app, path):
    assert app.profile(f"{path}?seconds=1").check().by_label("lock")["hot_mutex"]


@checks("/profile/threads", "/debug/pprof/goroutine")
def threads(app, path):
    assert app.profile(path).check().total() == 1


@checks("/debug/pprof", "/debug/pprof/")
def index(app, path):
    assert "goroutine" in app.get(path).ok().text


@checks("/debug/pprof/cmdline", "/pprof/cmdline")
def command_line(app, path):
    assert app.get(path).ok().text.rstrip("\0").split("\0") == app.argv


@checks("/debug/pprof/symbol", "/pprof/symbol", "/symbolz")
def symbol(app, path):
    [place, *_] = [place for place in app.profile("/heap").locations
                   if [line.function.name for line in place.lines] == ["site_a"]]
    assert "site_a" in app.post(path, hex(place.address)).ok().text


@pytest.mark.parametrize("path", CHECKS)
def test_route(request, path):
    fixture, check = CHECKS[path]
    check(request.getfixturevalue(fixture), path)


def test_every_route_has_a_check_here():
    assert set(CHECKS) == every_route()
