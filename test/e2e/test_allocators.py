"""Programs that bring an allocator: a shared jemalloc is used, and some cannot be profiled.

test_any_allocator.py has those that are sampled from in front.
"""

import re

import pytest

from support import formats
from support.places import library
from support.programs import SOURCES, program, shared_object
from support.tools import free_port, run

MIB = 1 << 20


@pytest.mark.parametrize("flags, env, reason", [
    ([], {"PROFHTTP_HEAP": 0}, "PROFHTTP_HEAP"),
    ([], {"MALLOC_CONF": "prof:false"}, "prof:"),
    ([], {"LD_PRELOAD": "libmimalloc.so.2 {ours}"}, "mimalloc"),
    ([SOURCES / "own_allocator.c", "-fno-builtin"], {}, "alloc"),
], ids=["heap-off", "prof-false", "preloaded-before", "static"])
def test_stepping_aside_says_why_and_keeps_cpu_profiles(launch, flags, env, reason):
    env = {name: str(value).format(ours=library()) for name, value in env.items()}
    app = launch([program("burn.c", "-Wl,--no-as-needed", *flags), "light"], env)
    mode = app.mode()
    assert not mode["memory_available"] and not mode["memory_active"]
    assert reason in app.status()["heap_unavailable"]
    for path in "/heap", "/profile/allocs", "/debug/pprof/heap", "/pprof/heap":
        assert reason in app.get(path).error(400)
    assert reason in app.set_heap_active(True).error(403)

    assert app.profile("/profile/cpu?seconds=1").total("burn_sixty")
    app.get("/").ok()
    assert any(name.startswith("profhttp_") for name in formats.metrics(app.get("/metrics").text))


def test_pages_too_large_for_our_jemalloc_leave_glibc_in_place(launch):
    preload = f"{library()} {shared_object('large_pages.c')}"
    app = launch([program("heap.c")], {"LD_PRELOAD": preload})
    app.ask(f"keep a 2 {16 * MIB}")
    assert app.status()["allocator"] == "glibc"
    assert app.profile("/heap").total("site_a") == 32 * MIB
    assert app.wait() == 0
    assert app.stderr().splitlines() == app.log()


def test_a_shared_jemalloc_is_profiled(launch):
    app = launch([program("heap.c", "-ljemalloc")])
    app.ask(f"keep a 4 {16 * MIB}")
    assert app.profile("/heap").by_leaf()["site_a"] == pytest.approx(64 * MIB, rel=0.02)


@pytest.mark.parametrize("env", [{}, {"MALLOC_CONF": "prof:true"}], ids=["plain", "prof-true"])
def test_a_shared_jemalloc_that_did_not_get_our_options(launch, env):
    app = launch([program("heap.c", SOURCES / "own_conf.c", "-ljemalloc")], env)
    app.ask(f"keep a 4 {16 * MIB}")
    app.ask(f"churn b 4 {16 * MIB}")
    heap = app.profile("/heap")
    assert (heap.total("site_a"), heap.total("site_b")) == pytest.approx((64 * MIB, 0), rel=0.02)
    for site in "site_a", "site_b":
        assert heap.total(site, "alloc_space") == pytest.approx(64 * MIB, rel=0.02)


def test_redis_is_profiled_through_its_jemalloc_and_keeps_its_statistics(launch):
    port = free_port()
    app = launch(["redis-server", "--bind", "127.0.0.1", "--port", port, "--save", "",
                  "--enable-debug-command", "yes"])
    app.wait_for_output("Ready to accept connections")
    run(["redis-cli", "-p", port, "debug", "populate", 100_000, "key", 2000])

    heap = app.profile("/heap")
    memory = dict(re.findall(r"(\w+):(\d+)", run(["redis-cli", "-p", port, "info"]).stdout))
    used = int(memory["used_memory"])
    assert used > 190 * MIB
    assert heap.total("debugCommand") == pytest.approx(used, rel=0.15)
    assert int(memory["allocator_allocated"]) == pytest.approx(used, rel=0.15)
    metrics = formats.metrics(app.get("/metrics").ok().text)
    assert metrics["jemalloc_allocated"] == pytest.approx(used, rel=0.15)


@pytest.mark.parametrize("qualifier", ["", "const"])
def test_a_programs_own_malloc_conf_is_left_as_it_is(launch, qualifier):
    app = launch([program("own_options.c", f"-DQUALIFIER={qualifier}", "-ljemalloc")], server=False)
    assert (app.wait(), app.stdout()) == (0, "3 arenas\n")


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_a_program_under_address_sanitizer_runs_and_has_cpu_profiles(launch, compiler):
    app = launch([program("burn.c", "-fsanitize=address", compiler=compiler), "light"])
    app.wait_for_output("ready")
    assert "allocator of its own" in app.status()["heap_unavailable"]
    assert app.profile("/profile/cpu?seconds=1").total("burn_sixty")
    assert app.running() and "Sanitizer" not in app.stderr()


def test_a_shared_jemalloc_without_profiling_is_given_no_options(launch):
    stand_in = shared_object("plain_jemalloc.c", SOURCES / "own_allocator.c", "-fno-builtin")
    app = launch([program("heap.c", "-Wl,--no-as-needed", stand_in)])
    app.ask(f"keep a 2 {16 * MIB}")
    heap = app.profile("/heap")
    # Its malloc calls its memalign, through us.
    assert heap.total("site_a") == heap.total("site_a", "alloc_space") == 32 * MIB
    assert "Invalid conf" not in app.stderr()
