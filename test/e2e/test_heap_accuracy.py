"""Heap profiles of programs whose true profile is known."""

import time

import pytest

from support.programs import program

MIB = 1 << 20


@pytest.mark.parametrize("env", [{}, {"MALLOC_CONF": "prof:true"}], ids=["we", "jemalloc"])
def test_small_and_large_blocks_and_a_site_that_freed_everything(launch, env):
    heap_app = launch([program("heap.c")], env)
    heap_app.ask(f"keep a {512 * 1024} 1024")
    heap_app.ask(f"keep b 32 {4 * MIB}")
    heap_app.ask(f"churn c {512 * 256} 4096")
    heap = heap_app.profile("/heap").check()
    assert heap.total("site_a") == pytest.approx(512 * MIB, rel=0.15)
    assert heap.total("site_a", "inuse_objects") == pytest.approx(512 * 1024, rel=0.15)
    assert heap.total("site_b") == pytest.approx(128 * MIB, rel=0.15)
    assert heap.total("site_b", "inuse_objects") == pytest.approx(32, rel=0.15)
    assert heap.total("site_c") == heap.total("site_c", "inuse_objects") == 0
    assert heap.total("site_c", "alloc_space") == pytest.approx(512 * MIB, rel=0.15)
    assert heap.total("site_c", "alloc_objects") == pytest.approx(512 * 256, rel=0.15)


@pytest.mark.parametrize("path, default", [
    ("/heap", "inuse_space"), ("/profile/heap", "inuse_space"),
    ("/debug/pprof/heap", "inuse_space"), ("/profile/allocs", "alloc_space"),
    ("/debug/pprof/allocs", "alloc_space"),
])
def test_a_heap_profile_describes_itself(shared_app, path, default):
    heap = shared_app.profile(path)
    assert heap.sample_types == [("alloc_objects", "count"), ("alloc_space", "bytes"),
                                 ("inuse_objects", "count"), ("inuse_space", "bytes")]
    assert (heap.default_type, heap.period_type) == (default, ("space", "bytes"))
    assert heap.duration_nanos == 0
    assert heap.time_nanos / 1e9 == pytest.approx(time.time(), abs=30)


def test_the_leaf_is_the_caller_of_malloc_and_the_stack_is_whole(heap_app):
    heap_app.ask(f"keep a 2 {32 * MIB}")
    heap = heap_app.profile("/heap")
    heaviest = max(heap.samples, key=lambda sample: sample.values[-1])
    assert heaviest.stack[:3] == ["site_a", "call_site", "main"]
    assert heaviest.stack[-1] == "_start"


@pytest.mark.parametrize("function", [
    "calloc", "realloc", "reallocarray", "aligned_alloc", "memalign", "valloc", "pvalloc",
    "posix_memalign",
])
def test_the_whole_malloc_family_is_seen(heap_app, function):
    heap_app.ask(f"with {function}")
    assert heap_app.profile("/heap").by_leaf()["site_with"] == pytest.approx(32 * MIB, rel=0.02)


def test_our_own_work_is_not_in_the_profile(launch):
    app = launch([program("heap.c")], {"PROFHTTP_HEAP_SAMPLE_BYTES": 1024})
    app.ask(f"keep a 1 {MIB}")
    before = app.profile("/heap").total(kind="alloc_space")
    for path in "/profile/cpu?seconds=1&guard=0", "/profile/heap?format=html", "/metrics":
        app.get(path).ok()
    heap = app.profile("/heap")
    assert heap.total(kind="alloc_space") == before
    assert not [place for place in heap.locations
                if place.mapping and "libprofhttp" in place.mapping.file]


def test_cumulative_values_never_decrease(heap_app):
    totals = []
    for command in ["keep a 20000 1024", "churn b 9000 9000", "free", "keep a 10 1024", "free"]:
        heap_app.ask(command)
        heap = heap_app.profile("/debug/pprof/allocs")
        totals.append(heap.total("site_a") + heap.total("site_b"))
        heap_app.get("/profiler/start").ok()
        heap_app.get("/profiler/stop").ok()
    assert totals == sorted(totals) and totals[0] > 0


@pytest.mark.parametrize("count", [10_000, 60_000], ids=["ours", "jemalloc takes over"])
def test_each_block_counts_once_by_its_size_class_with_its_whole_stack(launch, count):
    app = launch([program("heap.c")], {"PROFHTTP_HEAP_SAMPLE_BYTES": 1024})
    app.ask(f"keep a {count} 1025")
    heap = app.profile("/profile/heap")
    assert heap.total("site_a") == pytest.approx(count * 1280, rel=0.04)
    assert heap.total("site_a", "alloc_objects") == pytest.approx(count, rel=0.04)
    app.ask(f"scatter 0 {count * 5}")
    app.ask("keep b 1000 4096")
    late = app.profile("/profile/heap").total(lambda s: "site_b" in s.stack and "_start" in s.stack)
    assert late == pytest.approx(1000 * 4096, rel=0.04)
    app.ask("free")
    heap = app.profile("/profile/heap")
    assert heap.total("site_a") == heap.total("site_b") == 0


def test_cumulative_records_take_bounded_memory(launch):
    app = launch([program("heap.c")], {"PROFHTTP_HEAP_SAMPLE_BYTES": 1})
    app.ask("scatter 0 400000")
    before = app.status()["resident_bytes"]
    app.ask("scatter 400000 400000")
    assert app.status()["resident_bytes"] - before < 16 * MIB
    heap = app.profile("/profile/allocs?symbolize=0")
    assert heap.total(kind="alloc_objects") == pytest.approx(800_000, rel=0.05)
    assert heap.warnings


@pytest.mark.quiet
@pytest.mark.parametrize("route", [
    "/profile/heap", "/profile/allocs", "/debug/pprof/heap", "/debug/pprof/allocs",
])
def test_seconds_gives_the_change_over_that_time(heap_app, route):
    heap_app.ask(f"keep a 4 {16 * MIB}")
    pending = heap_app.begin("GET", f"{route}?seconds=2")
    time.sleep(1)
    heap_app.ask(f"keep b 2 {16 * MIB}")
    heap_app.ask(f"churn c 3 {16 * MIB}")
    change = pending.response().profile().check()
    for kind, blocks in ("inuse_space", [0, 2, 0]), ("alloc_space", [0, 2, 3]):
        assert [round(change.total(f"site_{s}", kind) / (16 * MIB)) for s in "abc"] == blocks
    assert change.seconds == pytest.approx(2, abs=0.5)


def test_dumps_need_no_writable_folder(launch):
    app = launch([program("heap.c")], {"TMPDIR": "/no/such/folder"}, cwd="/proc")
    app.ask(f"keep a 1 {32 * MIB}")
    assert app.profile("/heap").total("site_a")


@pytest.mark.parametrize("interpreter, source, sites", [
    ([], "leak.cc", ["leak::plain", "leak::array", "leak::aligned", "leak::nothrow"]),
    ([], "busy.rs", ["busy::leak_buffers"]),
    (["/usr/bin/python3"], "busy.py", ["PyByteArray_Resize"]),
], ids=["c++", "rust", "python"])
def test_leaks_in_other_languages(launch, interpreter, source, sites):
    app = launch([*interpreter, program(source)])
    app.wait_for_output("ready")
    heap = app.profile("/heap?frames=native")
    for site in sites:
        leaked = heap.total(lambda sample: any(name.startswith(site) for name in sample.stack))
        # jemalloc counts a block by its size class, up to a quarter more than was asked for.
        assert 0.85 < leaked / (128 * MIB) < 1.4, site


@pytest.mark.quiet
def test_both_samplers_at_their_highest_rates(launch):
    app = launch([program("heap.c")], {"PROFHTTP_HEAP_SAMPLE_BYTES": 1})
    capture = app.begin_capture("/profile/cpu?seconds=4&hz=1000000&guard=0")
    app.send("storm 3")
    while not app.stdout():
        app.profile("/profile/heap?symbolize=0").check()
    assert capture.response().profile().share("allocate_until") > 0.5
    assert app.profile("/profile/allocs").share("allocate_until") > 0.9
    assert app.wait() == 0
