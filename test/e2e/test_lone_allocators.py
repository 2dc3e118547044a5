"""Our threads stay out of an allocator that was made for a program with one thread."""

import resource
import shutil

import pytest

from support.places import ROOT, library
from support.programs import SOURCES, program, shared_object
from support.waiting import wait_until

ROUTES = ["/", "/status", "/memory", "/metrics", "/profile/threads", "/profile/mmap?format=svg",
          "/profile/cpu?seconds=1", "/profile/wall?seconds=1", "/profile/locks?seconds=1"]
PLACES = ["program", "fixed program", "library", "before ours", "after ours",
          "before ours, fixed program", "program, with jemalloc before ours"]


def start(launch, place, env=None, flags=(), preload=True, **options):
    allocator = shared_object("lone_allocator.c", "-fno-builtin")
    inside = [SOURCES / "lone_allocator.c", "-fno-builtin"]
    linked = {"program": inside, "program, with jemalloc before ours": inside,
              "fixed program": [*inside, "-no-pie", "-fno-pic"], "library": [allocator],
              "before ours, fixed program": ["-no-pie", "-fno-pic"]}.get(place, [])
    preloads = ["libjemalloc.so.2"] * ("jemalloc" in place)
    preloads += [allocator] * place.startswith("before ours") + [library()] * preload
    preloads += [allocator] * (place == "after ours")
    return launch([program("lone.c", "-rdynamic", "-Wl,--no-as-needed", *linked, *flags)],
                  {**(env or {}), "LD_PRELOAD": " ".join(map(str, preloads))}, preload=preload,
                  **options)


def work(app):
    assert [app.ask(what) for what in ("keep", "load", "threads", "fork")] == ["done"] * 4


@pytest.mark.parametrize("place", PLACES)
def test_the_program_runs_as_without_us(launch, place):
    alone, app = (start(launch, place, preload=way) for way in (False, True))
    for route in ROUTES:
        app.get(route).ok()
    wait_until(lambda: len(app.own_threads()) == 1, "the server's threads to end")
    for each in alone, app:
        work(each)
    assert app.profile("/profile/threads").total("main") == 1
    assert (app.wait(), app.stdout()) == (alone.wait(), alone.stdout()) == (0, "done\n" * 4)


@pytest.mark.parametrize("place", ["program", "library"])
def test_libraries_that_the_program_shares_with_us(launch, place):
    app = start(launch, place, flags=["-ldw", "-lelf", "-lz"])
    sample = (ROOT / "test" / "data" / "formats" / "cpu.pb.gz").read_bytes()
    assert app.post("/convert?format=pprof", sample).profile().total()
    assert app.profile("/profile/threads").total("main") == 1
    work(app)
    assert app.wait() == 0, app.stderr()


@pytest.mark.parametrize("place", ["program", "library"])
def test_files_are_still_written(launch, place):
    app = start(launch, place, {"PROFHTTP_OUTPUT": "%p.pb.gz", "PROFHTTP_DUMP_DIR": "."})
    work(app)
    assert app.wait() == 0, app.stderr()
    assert (launch.workdir / f"{app.pid}.pb.gz").stat().st_size > 0
    assert len(app.log()) == 1, app.stderr()


def test_the_heap_profile_has_only_the_programs_blocks(launch):
    app = start(launch, "library", {"PROFHTTP_HEAP_SAMPLE_BYTES": 4096})
    app.ask("keep")
    app.get("/profile/threads").ok()
    heap = app.profile("/profile/heap")
    assert heap.total("keep") == 16 << 20 == pytest.approx(heap.total(), rel=0.01)


def test_a_stack_of_the_programs_is_reused_after_libraries_were_loaded(launch):
    for number in range(20):
        shutil.copy(shared_object("lone.c"), launch.workdir / f"variable-{number}.so")
    app = start(launch, "program")
    assert app.ask("thread") == app.ask("variables") == "done"
    assert app.profile("/profile/threads").total("main") == 1
    work(app)
    assert app.wait() == 0, app.stderr()


def address_space(app):
    return int(app.proc("statm").read_text().split()[0]) * resource.getpagesize()


def test_a_large_request_gives_its_addresses_back(launch):
    app = start(launch, "program")
    app.get("/profile/threads").ok()
    before = address_space(app)
    stacks = "".join(f"main;work;function_{number} 1\n" for number in range(400_000))
    app.post("/convert?format=top", stacks.encode()).ok()
    wait_until(lambda: len(app.own_threads()) == 1, "the server's threads to end")
    assert address_space(app) - before < 32 << 20
    memory = app.get("/memory").json()
    assert memory["parts"]["unexplained"] < 2 << 20, memory


def test_requests_work_again_once_there_is_address_space(launch):
    app = start(launch, "program", root=True)
    resource.prlimit(app.pid, resource.RLIMIT_AS, (address_space(app) + (1 << 20), -1))
    assert app.get("/status").status == 500
    resource.prlimit(app.pid, resource.RLIMIT_AS, (-1, -1))
    app.get("/status").ok()
