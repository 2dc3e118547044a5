"""Python's small objects, which do not come from malloc, are in the heap profile once."""

from typing import Any

import pytest

from support.places import library
from support.pprof import Profile
from support.process import Launcher, Process
from support.programs import program
from support.pythons import each_version, interpreter, line_of, python_lines
from support.waiting import wait_until

SMALL = "python/small.py"
MIB = 1 << 20
# The smallest job, of 15 MiB, then gets 1,900 samples: 15% is more than six standard deviations.
DENSE = {"PROFHTTP_HEAP_SAMPLE_BYTES": 8192}
JOBS = ["dicts", "strings", "zeroed", "medium", "shrunk", "grown"]


def start(launch: Launcher, version: str = "debian", env: dict[str, Any] | None = None,
          options: tuple[str, ...] = ()) -> Process:
    app: Process = launch([interpreter(version), "-W", "ignore", *options, program(SMALL)],
                          {**DENSE, **(env or {})})
    return app


def at(profile: Profile, job: str, kind: str = "inuse_space") -> int:
    """What the job's line has allocated itself."""
    number = line_of(SMALL, job)
    return int(profile.total(lambda sample: [line.line for line in python_lines(sample)[:1]]
                             == [number], kind))


def small_object_warnings(profile: Profile) -> list[str]:
    return [warning for warning in profile.warnings if "small objects" in warning]


def check_jobs(app: Process, jobs: list[str]) -> None:
    sizes = {job: int(app.ask(job)) for job in jobs}
    heap = app.profile("/heap").check()
    assert {job: at(heap, job) for job in jobs} == pytest.approx(sizes, rel=0.15)
    assert not heap.warnings
    app.ask("release")
    heap = app.profile("/heap")
    # Python keeps a few freed objects for reuse.
    assert all(at(heap, job) < MIB / 4 for job in jobs)
    assert all(at(heap, job, "alloc_space") > 0.85 * sizes[job] for job in jobs)


@each_version
def test_leaks_are_found_at_their_lines_and_counted_once(launch: Launcher, version: str) -> None:
    app = start(launch, version)
    check_jobs(app, JOBS)
    assert int(app.ask("blocks")) < 50
    assert app.wait() == 0 and app.stderr().splitlines() == app.log()


@pytest.mark.parametrize("file, env", [
    ("", {"PROFHTTP_ALLOCATOR": "keep"}), ("libjemalloc.so.2", {}),
], ids=["glibc", "shared-jemalloc"])
def test_over_other_allocators(launch: Launcher, file: str, env: dict[str, str]) -> None:
    check_jobs(start(launch, env={"LD_PRELOAD": f"{library()} {file}", **env}),
               ["strings", "medium", "shrunk"])


def test_the_peak_the_history_and_the_figures(launch: Launcher) -> None:
    app = start(launch)
    app.ask("release")  # so that it has started
    before = app.get("/memory").json()["parts"]
    size = int(app.ask("strings")) + int(app.ask("strings"))
    after = app.get("/memory").json()["parts"]
    assert after["live"] - before["live"] == pytest.approx(size, rel=0.15)
    assert after["anonymous"] - before["anonymous"] < 0.15 * size
    assert app.status()["heap_allocated_bytes"] == pytest.approx(after["live"], rel=0.1)
    assert at(app.profile("/profile/allocs?last=15m"), "strings", "alloc_space") > 0.85 * size
    app.ask("release")
    assert at(app.profile("/profile/peak"), "strings") == pytest.approx(size, rel=0.25)


def test_a_fork_child(launch: Launcher) -> None:
    app = start(launch)
    size = int(app.ask("strings"))
    app.ask("dicts")
    child = int(app.ask("fork"))
    wait_until(lambda: app.get(f"/status?pid={child}").status == 200, "the child to join")
    heap = app.profile(f"/profile/heap?pid={child}")
    assert at(heap, "strings") == pytest.approx(size, rel=0.15) and at(heap, "dicts") < MIB / 4
    assert at(app.profile("/heap"), "dicts") > 10 * MIB


@pytest.mark.parametrize("version", ["debian", pytest.param("3.14", marks=pytest.mark.conda)])
def test_tracemalloc_counts_as_it_does_alone_and_leaves_us_in_place(
        launch: Launcher, version: str) -> None:
    alone = launch([interpreter(version), program(SMALL)], preload=False)
    app = start(launch, version)
    traced = []
    for process in alone, app:
        process.ask("trace")
        size = int(process.ask("zeroed"))
        traced.append(int(process.ask("untrace")))
    assert traced[1] == pytest.approx(traced[0], rel=0.001) and traced[0] > 0.9 * size
    assert at(app.profile("/heap"), "zeroed") > 0.85 * size
    app.ask("release")
    assert at(app.profile("/heap"), "zeroed") < MIB / 4
    check_jobs(app, ["strings"])


@pytest.mark.parametrize("version, name", [
    ("debian", "malloc"), ("debian", "pymalloc"),
    pytest.param("3.14", "pymalloc", marks=pytest.mark.conda),
])
def test_allocators_that_are_covered(launch: Launcher, version: str, name: str) -> None:
    app = start(launch, version, {"PYTHONMALLOC": name})
    app.ask("warm_up")
    check_jobs(app, ["zeroed", "shrunk"])


@pytest.mark.parametrize("version, env, options, cause", [
    ("debian", {"PYTHONMALLOC": "debug"}, (), "PYTHONMALLOC"),
    ("debian", {}, ("-X", "dev"), "-X dev"),
    ("debian", {"PYTHONMALLOCSTATS": 1}, (), "PYTHONMALLOCSTATS"),
    pytest.param("3.13", {"PYTHONMALLOC": "mimalloc"}, (), "mimalloc", marks=pytest.mark.conda),
])
def test_allocators_that_are_left_alone(launch: Launcher, version: str, env: dict[str, Any],
                                        options: tuple[str, ...], cause: str) -> None:
    app = start(launch, version, env, options)
    app.ask("warm_up")
    app.ask("strings")
    heap = app.profile("/heap")
    (warning,) = small_object_warnings(heap)
    assert cause in warning and at(heap, "strings") < MIB
    assert app.wait() == 0
    assert ("Small block threshold" in app.stderr()) == ("PYTHONMALLOCSTATS" in env)


def test_switched_off_the_allocator_is_pythons_own(launch: Launcher) -> None:
    """Python prints the statistics of its arenas only then."""
    for env in {"PROFHTTP_PYTHON": 0}, {"PROFHTTP_HEAP": 0}:
        app = launch([interpreter("debian"), "-c", "import sys; sys._debugmallocstats()"], env,
                     server=False)
        assert app.wait() == 0 and "Small block threshold" in app.stderr()
    app = start(launch, env={"PROFHTTP_PYTHON": 0})
    size = int(app.ask("strings"))
    assert app.profile("/heap").total() < size / 4


def check_embedded(launch: Launcher, flags: list[Any], arguments: list[str],
                   env: dict[str, Any]) -> None:
    code = "bytearray(1 << 24)\ndef leak(): return [bytes(223) for _ in 'x' * 50000]\nx = leak()"
    app = launch([program("python/embed.c", *flags), code, *arguments], {**DENSE, **env})
    for runs in 1, 2:
        app.ask("")
        heap = app.profile("/heap")
        assert heap.total("leak", "alloc_objects") == pytest.approx(runs * 50_000, rel=0.15)
        assert heap.total("leak") < MIB / 4
    assert app.wait() == 0


def test_a_python_that_is_loaded_and_unloaded_twice(launch: Launcher) -> None:
    check_embedded(launch, [], ["libpython3.11.so.1.0"], {})


def test_a_python_that_resets_its_allocator_when_started_again(
        launch: Launcher, conda: Any) -> None:
    home = conda.public("python=3.13")
    flags = ["-Wl,--no-as-needed", f"-L{home}/lib", "-lpython3.13"]
    check_embedded(launch, flags, [], {"PYTHONHOME": home, "LD_LIBRARY_PATH": home / "lib"})
