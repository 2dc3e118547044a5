"""Heap profiles in front of an allocator that has no profiler for us to use."""

import re
from collections.abc import Callable

import pytest

from support.places import library
from support.process import Launcher, Process
from support.programs import program
from support.waiting import wait_until

MIB = 1 << 20
SITES = ["by_malloc", "by_realloc", "by_new", "by_array", "by_aligned", "by_nothrow"]
# 24 MiB then get 1,500 samples, and 15% is nearly six standard deviations.
DENSE = {"PROFHTTP_HEAP_SAMPLE_BYTES": 16384}

# What each is preloaded as, and what else it needs.
ALLOCATORS = {
    "tcmalloc": ("libtcmalloc_minimal.so.4", {}),
    "mimalloc": ("libmimalloc.so.2", {}),
    "glibc": ("", {"PROFHTTP_ALLOCATOR": "keep"}),
}

Start = Callable[..., Process]


@pytest.fixture(params=ALLOCATORS)
def allocator(request: pytest.FixtureRequest) -> str:
    return str(request.param)


@pytest.fixture
def start(launch: Launcher, allocator: str) -> Start:
    """Starts a program of test/programs under each allocator."""
    file, settings = ALLOCATORS[allocator]

    def start_program(source: str, env: dict[str, object] | None = None) -> Process:
        app: Process = launch([program(source)],
                              {"LD_PRELOAD": f"{library()} {file}", **settings, **(env or {})})
        assert allocator in app.status()["allocator"]
        return app
    return start_program


def check_owners(app: Process) -> None:
    """Takes owners.cc through all that it can do with its blocks."""
    def sizes(route: str, kind: str = "inuse_space") -> dict[str, float]:
        leaves = app.profile(route).check().by_leaf(kind)
        return {site: leaves.get(site, 0) / MIB for site in [*SITES, "in_child"]}

    app.ask("keep 24")
    live = {**dict.fromkeys(SITES, 24), "in_child": 0}
    assert sizes("/heap") == pytest.approx(live, rel=0.15)
    assert not app.profile("/heap").warnings

    child = int(app.ask("fork by_new"))
    wait_until(lambda: app.get(f"/status?pid={child}").status == 200, "the child to join")
    assert sizes(f"/profile/heap?pid={child}") == pytest.approx(
        {**live, "by_new": 0, "in_child": 24}, rel=0.15)

    for site in SITES:
        app.ask(f"release {site}")
    assert set(sizes("/heap").values()) == {0}
    assert sizes("/heap", "alloc_space") == pytest.approx(
        {**live, "by_realloc": 24 * 1.1}, rel=0.15)


def test_every_way_to_allocate_with_frees_on_other_threads_and_across_fork(start: Start) -> None:
    check_owners(start("owners.cc", DENSE))


@pytest.mark.parametrize("flags", [
    ["-l:libtcmalloc.so.4", "-Wl,-z,now", "-fno-plt"], ["-l:libmimalloc.so.2", "-no-pie"],
], ids=["bound-at-start", "bound-lazily"])
def test_an_allocator_that_the_program_links(launch: Launcher, flags: list[str]) -> None:
    check_owners(launch([program("owners.cc", *flags)], DENSE))


@pytest.mark.parametrize("heap", [0, 1])
def test_tcmallocs_unwinder_closes_no_descriptor_of_ours(launch: Launcher, heap: int) -> None:
    """It runs on whichever thread makes the heap grow, as a large upload does."""
    app = launch([program("owners.cc", "-l:libtcmalloc.so.4")], {"PROFHTTP_HEAP": heap})
    app.post("/convert?format=top", b"main;work 1\n" * 500_000).ok()
    child = int(app.ask("fork none"))
    wait_until(lambda: app.get(f"/status?pid={child}").status == 200, "the child to join")


@pytest.mark.parametrize("version", ["4.5.0", "5.3.0"])
def test_a_jemalloc_that_is_old_or_cannot_profile(launch: Launcher, conda, version: str) -> None:
    file = conda.public(f"jemalloc={version}") / "lib" / "libjemalloc.so.2"
    app = launch([program("owners.cc")], {"LD_PRELOAD": f"{library()} {file}", **DENSE})
    check_owners(app)
    assert app.stderr().splitlines() == app.log()


@pytest.mark.parametrize("file, env", [
    ("libtcmalloc_minimal.so.4", {}), ("", {"PROFHTTP_ALLOCATOR": "keep"}),
], ids=["tcmalloc", "glibc"])
def test_failures_reach_the_program_and_leave_no_sample(
        launch: Launcher, file: str, env: dict[str, str]) -> None:
    """Not mimalloc, whose new aborts when there is no memory."""
    app = launch([program("owners.cc")], {"LD_PRELOAD": f"{library()} {file}", **env})
    assert app.ask("refuse") == "done"
    assert app.profile("/heap").total(kind="alloc_space") < 4 * MIB
    assert app.wait() == 0


def test_the_known_sites_and_the_whole_malloc_family(start: Start) -> None:
    app = start("heap.c", DENSE)
    app.ask(f"keep a {32 * 1024} 1024")
    app.ask(f"keep b 32 {4 * MIB}")
    app.ask(f"churn c {64 * 256} 4096")
    family = ["calloc", "realloc", "reallocarray", "aligned_alloc", "memalign", "valloc",
              "pvalloc", "posix_memalign"]
    for function in family:
        app.ask(f"with {function}")
    heap = app.profile("/heap").check()
    assert heap.total("site_a") == pytest.approx(32 * MIB, rel=0.15)
    assert heap.total("site_a", "inuse_objects") == pytest.approx(32 * 1024, rel=0.15)
    assert heap.total("site_b") == 128 * MIB
    assert heap.total("site_c") == 0
    assert heap.total("site_c", "alloc_space") == pytest.approx(64 * MIB, rel=0.15)
    for kind in "inuse_space", "alloc_space":
        assert heap.by_leaf(kind)["site_with"] == pytest.approx(len(family) * 32 * MIB, rel=0.01)


def test_the_guard_the_switch_the_history_and_jemallocs_format(start: Start) -> None:
    app = start("heap.c")
    app.ask(f"keep a 2 {32 * MIB}")
    app.get("/profiler/start").ok()
    assert app.mode()["memory_suspended"]
    app.ask(f"keep b 2 {32 * MIB}")
    app.get("/profiler/stop").ok()
    app.ask(f"keep c 1 {32 * MIB}")
    for route in "/heap", "/profile/allocs?last=60":
        profile = app.profile(route)
        assert [profile.total(f"site_{site}") / MIB for site in "abc"] == [64, 0, 32]
        assert any("paused" in warning for warning in profile.warnings)
    dump = app.get("/profile/heap?format=jemalloc").ok().text
    assert dump.startswith("heap_v2/524288\n") and f"t*: 2: {64 * MIB} " in dump
    assert "/memory" in app.get("/?action=dump_stats").error(400)

    app.set_heap_active(False).ok()
    app.get("/heap").error(403)
    app.set_heap_active(True).ok()
    app.ask(f"keep b 1 {32 * MIB}")
    assert app.profile("/heap").by_leaf("alloc_space") == {"site_b": 32 * MIB}
    app.ask("free")
    assert app.profile("/heap").total() == 0


def test_the_peak(start: Start) -> None:
    app = start("resident.c", {"PROFHTTP_HEAP_SAMPLE_BYTES": 131072})
    app.ask("spike 200")
    assert app.profile("/heap").total() < 20 * MIB
    peak = app.profile("/profile/peak").check()
    assert peak.total("spike") == pytest.approx(200 * MIB, rel=0.2)
    (size,) = re.findall(r"Peak size: (\S+) MB", "\n".join(peak.comments))
    assert float(size) * 1e6 == pytest.approx(200 * MIB, rel=0.2)


def test_memory_is_split_by_what_the_allocator_can_tell(start: Start, allocator: str) -> None:
    app = start("resident.c", DENSE)
    app.ask("holes 128")
    app.ask("live 32")
    app.ask("mapped 64")
    memory = app.get("/memory").json()
    parts = {name: size / MIB for name, size in memory["parts"].items()}
    assert sum(memory["parts"].values()) == memory["resident_bytes"]
    assert parts["live"] == pytest.approx(16 + 32, abs=8)
    if allocator == "mimalloc":
        assert "estimate" in memory["notes"][0] and parts["unexplained"] > 64
    else:
        assert parts["anonymous"] == pytest.approx(64, abs=10)
        assert 70 < parts["fragmentation"] + parts["dirty"] < 125


def test_a_leak_in_swi_prolog_which_links_tcmalloc(launch: Launcher) -> None:
    """Against tcmalloc's own count."""
    size = "malloc_property('generic.current_allocated_bytes'({}))"
    goal = (f"{size.format('Before')}, "
            "forall(between(1, 300000, N), recordz(leak, fact(N, [a, b, c]))), "
            f"{size.format('After')}, Grown is After - Before, "
            "format('~d bytes~n', Grown), flush_output, read(_)")
    app = launch(["swipl", "-g", goal, "-t", "halt"], {"PROFHTTP_HEAP_SAMPLE_BYTES": 16384})
    app.wait_for_output("bytes")
    assert "tcmalloc" in app.status()["allocator"]
    stacks = app.profile("/heap").check().samples
    leaked = sum(sorted(sample.values[-1] for sample in stacks)[-2:])  # a record, and its reference
    assert leaked == pytest.approx(int(app.stdout().split()[0]), rel=0.15)


def test_threads_that_allocate_during_dumps(start: Start) -> None:
    app = start("heap.c", {"PROFHTTP_HEAP_SAMPLE_BYTES": 4096})
    app.send("storm 1")
    while not app.stdout():
        # Four threads hold 64 blocks each, of up to 20,000 bytes.
        assert app.profile("/profile/heap?symbolize=0").check().total() < 8 * MIB
    assert app.wait() == 0
