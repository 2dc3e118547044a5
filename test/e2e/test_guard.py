"""The guard: heap sampling pauses during a CPU capture, and resumes however that ends."""

import random
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.programs import program
from support.starving import FIRST, NEVER, launch_starved
from support.waiting import wait_until

# So far above the sample period that each block is sampled if sampling is on.
BLOCK = 32 << 20
RESTING = {"cpu_active": False, "memory_available": True, "memory_active": True,
           "memory_suspended": False}
GUARDING = {**RESTING, "cpu_active": True, "memory_suspended": True}


# Each generator starts a guarded capture, yields while that runs, and then ends it.

def by_success(app):
    capture = app.begin_capture("/cpu", "POST", data={"seconds": 2, "hz": 99})
    yield
    capture.response().ok()


def by_disconnect(app):
    capture = app.begin_capture("/profile/cpu?seconds=600")
    yield
    capture.disconnect()
    wait_until(lambda: not app.mode()["cpu_active"], "the capture to end")


def by_force(app):
    capture = app.begin_capture("/profile/cpu?seconds=600")
    yield
    app.get("/profile/cpu?seconds=1&force=true").ok()
    capture.response().ok()


def by_stop(app):
    app.get("/profiler/start").ok()
    yield
    app.get("/profiler/stop").ok()


def by_forcing_a_start(app):
    app.get("/profiler/start").ok()
    yield
    app.get("/profile/cpu?seconds=1&force=true").ok()


ENDINGS = [by_success, by_disconnect, by_force, by_stop, by_forcing_a_start]


def sampled_sites(app):
    heap = app.profile("/heap")
    return {site for site in "abc" if heap.total(f"site_{site}")}


@pytest.mark.quick
@pytest.mark.parametrize("ending", ENDINGS)
def test_sampling_pauses_and_resumes(heap_app, ending):
    assert heap_app.mode() == RESTING
    heap_app.ask(f"keep a 2 {BLOCK}")
    for _ in ending(heap_app):
        assert heap_app.mode() == GUARDING
        heap_app.ask(f"keep b 2 {BLOCK}")
    assert heap_app.mode() == RESTING
    heap_app.ask(f"keep c 2 {BLOCK}")
    assert sampled_sites(heap_app) == {"a", "c"}


@pytest.mark.parametrize("ending", ENDINGS)
def test_an_inactive_profiler_stays_so(launch, ending):
    app = launch([program("heap.c")], {"PROFHTTP_HEAP": "inactive"})
    for _ in ending(app):
        assert app.mode()["cpu_active"] and not app.mode()["memory_active"]
    assert app.mode() == {**RESTING, "memory_active": False}
    app.get("/heap").error(403)


def assert_sampling_is_back(app):
    assert app.mode() == RESTING and not app.captures()
    app.ask(f"keep c 2 {BLOCK}")
    assert sampled_sites(app) == {"c"}


def lower_limit(launch, app, limit):
    assert launch(["prlimit", "--pid", app.pid, limit], preload=False).wait() == 0


def test_a_capture_that_cannot_start_leaves_sampling_on(launch, heap_app):
    # The first request makes the thread that answers. None can then be made to collect samples.
    assert heap_app.mode() == RESTING
    lower_limit(launch, heap_app, "--nproc=1")
    assert "cannot start sampling" in heap_app.get("/profile/cpu?seconds=1").error(500)
    assert_sampling_is_back(heap_app)


@pytest.mark.quick
def test_a_capture_that_fails_at_its_end_restores_sampling(launch):
    app, plan = launch_starved(launch, [program("heap.c")])
    capture = app.begin_capture("/profile/cpu?seconds=3")
    assert app.mode() == GUARDING
    plan[FIRST] = 0
    assert "memory" in capture.response().error(500)
    plan[FIRST] = NEVER
    assert_sampling_is_back(app)


def test_a_capture_that_gets_no_timer_says_so_and_restores_sampling(launch):
    # With the history on, every thread would have its timer already.
    busy_app = launch([program("burn.c"), "light"], env={"PROFHTTP_HISTORY": "0"})
    # No timer can be made without room for a pending signal.
    lower_limit(launch, busy_app, "--sigpending=0")
    warnings = busy_app.profile("/profile/cpu?seconds=1").warnings
    assert any("got no timer" in warning for warning in warnings), warnings
    assert busy_app.mode() == RESTING


def test_a_refused_capture_leaves_the_guard_as_it_was(heap_app):
    heap_app.get("/profile/cpu?hz=0").error(400)
    assert heap_app.mode() == RESTING
    for _ in by_stop(heap_app):
        heap_app.get("/profile/cpu").error(409)
        assert heap_app.mode() == GUARDING


@pytest.mark.parametrize("path", [
    "/debug/pprof/profile?seconds=600", "/profile/cpu?seconds=600&guard=0",
    "/profile/wall?seconds=600",
])
def test_unguarded_captures_leave_sampling_on(heap_app, path):
    capture = heap_app.begin_capture(path)
    assert heap_app.mode() == RESTING
    heap_app.ask(f"keep b 2 {BLOCK}")
    assert sampled_sites(heap_app) == {"b"}
    capture.disconnect()


def test_dumps_work_under_the_guard_and_see_frees(heap_app):
    heap_app.ask(f"keep a 2 {BLOCK}")
    for _ in by_stop(heap_app):
        assert sampled_sites(heap_app) == {"a"}
        heap_app.post("/", form={"action": "dump_jeheap"}).ok()
        heap_app.ask("free")
        assert sampled_sites(heap_app) == set()


def test_activating_is_refused_under_the_guard(launch):
    app = launch([program("heap.c")], {"PROFHTTP_HEAP": "inactive"})
    for _ in by_stop(app):
        app.set_heap_active(True).error(409)
        app.post("/", form={"action": "activate"}).error(409)
    assert not app.mode()["memory_active"]


def test_deactivating_under_the_guard_holds_afterwards(heap_app):
    for _ in by_stop(heap_app):
        assert heap_app.set_heap_active(False).json()["memory_active"] is False
    assert heap_app.mode() == {**RESTING, "memory_active": False}
    heap_app.ask(f"keep a 2 {BLOCK}")
    heap_app.set_heap_active(True).ok()
    assert sampled_sites(heap_app) == set()


def test_a_heap_profile_says_that_sampling_was_paused(heap_app):
    def mentions():
        return [text for text in heap_app.profile("/heap").comments if "paused" in text]

    assert mentions() == []
    heap_app.profile("/profile/cpu?seconds=1")
    [comment] = mentions()
    assert "1" in comment


def test_races_between_captures_and_mode_leave_a_true_state(heap_app):
    deadline = time.monotonic() + 4

    def meddle(seed):
        choose = random.Random(seed).choice
        while time.monotonic() < deadline:
            response = choose([
                lambda: heap_app.get("/profiler/start"),
                lambda: heap_app.get("/profiler/stop?format=folded"),
                lambda: heap_app.set_heap_active(choose([True, False])),
                lambda: heap_app.get("/profile/heap?symbolize=0"),
            ])()
            assert response.status in (200, 400, 403, 409), response
            mode = heap_app.mode()
            assert mode["cpu_active"] or not mode["memory_suspended"]

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(meddle, range(4)))
    heap_app.get("/profiler/stop")

    # Whatever the setting now is, the allocator must agree with it.
    was_active = heap_app.mode()["memory_active"]
    heap_app.ask(f"keep a 2 {BLOCK}")
    assert heap_app.set_heap_active(True).json() == RESTING
    heap_app.ask(f"keep c 2 {BLOCK}")
    assert sampled_sites(heap_app) == ({"a", "c"} if was_active else {"c"})
