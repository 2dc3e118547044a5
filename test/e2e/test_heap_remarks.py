"""A heap profile says what it lacks, and warns of nothing else."""

import re
import time

import pytest

from support.pprof import CUT
from support.process import Launcher, Process
from support.programs import program, shared_object

MIB = 1 << 20
BLOCK = 32 * MIB


@pytest.mark.parametrize("flags, env", [
    ([], {}), (["-ljemalloc"], {}), ([], {"PROFHTTP_ALLOCATOR": "keep"}),
], ids=["built-in", "shared-jemalloc", "glibc"])
def test_the_first_allocation_has_no_better_chance_than_another(
        launch: Launcher, flags: list[str], env: dict[str, str]) -> None:
    early = shared_object("early_block.c")
    app = launch([program("heap.c", "-Wl,--no-as-needed", early, *flags)],
                 {"PROFHTTP_HEAP_SAMPLE_BYTES": 1 << 34, **env})
    heap = app.profile("/heap")
    assert not heap.samples and not any(CUT in warning for warning in heap.warnings)


def test_growth_warns_only_of_its_own_time(launch: Launcher) -> None:
    heap_app = launch([program("heap.c", "-fno-asynchronous-unwind-tables")])
    heap_app.ask(f"keep a 1 {BLOCK}")
    heap_app.get("/profiler/start").ok()
    heap_app.get("/profiler/stop").ok()
    warnings = "\n".join(heap_app.profile("/heap").warnings)
    assert "paused" in warnings and CUT in warnings

    (warning,) = heap_app.profile("/profile/heap?seconds=1").warnings
    assert "no allocation was sampled" in warning


def test_growth_under_the_guard_says_why_it_is_empty(heap_app: Process) -> None:
    heap_app.get("/profiler/start").ok()
    pending = heap_app.begin("GET", "/profile/heap?seconds=1")
    heap_app.ask(f"keep a 2 {BLOCK}")
    growth = pending.response().profile()
    assert not growth.samples
    assert any("paused" in warning and "guard=0" in warning for warning in growth.warnings)


def test_a_peak_shows_what_a_pause_hid(heap_app: Process) -> None:
    heap_app.ask(f"keep a 1 {BLOCK}")
    heap_app.get("/profiler/start").ok()
    heap_app.ask(f"keep b 6 {BLOCK}")
    heap_app.get("/profiler/stop").ok()
    peak = heap_app.profile("/profile/peak").check()
    (size,) = re.findall(r"Peak size: (\S+) MB", "\n".join(peak.comments))
    assert peak.total() == pytest.approx(float(size) * 1e6, rel=0.01)
    assert peak.total("site_a") == BLOCK
    assert peak.total("[unsampled]") == pytest.approx(6 * BLOCK, rel=0.03)


def test_a_pause_after_the_peak_is_not_held_against_it(launch: Launcher) -> None:
    app = launch([program("resident.c")])
    app.ask("block 100")
    app.get("/profiler/start").ok()
    app.get("/profiler/stop").ok()
    peak = app.profile("/profile/peak")
    assert peak.total("block") and not peak.warnings and "[unsampled]" not in peak.names()


@pytest.mark.parametrize("allocator", ["auto", "keep"])
def test_no_dump_that_would_hold_the_program_up_is_made_unasked(
        launch: Launcher, allocator: str) -> None:
    """Only jemalloc's dumps do."""
    app = launch([program("heap.c")],
                 {"PROFHTTP_HEAP_SAMPLE_BYTES": 256, "PROFHTTP_ALLOCATOR": allocator,
                  "MALLOC_CONF": "prof:true"})
    app.ask("hoard 20000")
    time.sleep(1)  # for the service thread to notice
    app.ask("free")
    peak = app.profile("/profile/peak?symbolize=0")
    was_missed = any("larger at another time" in warning for warning in peak.warnings)
    assert was_missed == (allocator == "auto")
    assert (peak.total() < 50 * MIB) == was_missed
