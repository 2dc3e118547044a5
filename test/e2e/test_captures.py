"""Captures that overlap, are cut short, or lose their client."""

import time

import pytest

from support.programs import program
from support.waiting import wait_until

BUSY = "CPU profiling is already running"
MAX_CAPTURES = 16

# Each guarded capture that waits for its end: method, path and body.
GUARDED = {
    "cpu": ("POST", "/cpu", '{"seconds":600,"hz":99}'),
    "profile": ("GET", "/profile/cpu?seconds=600", None),
    "jeprof": ("GET", "/pprof/profile?seconds=600", None),
    "form": ("POST", "/", "action=time_fg&time_secs=600&hz=99"),
}


@pytest.mark.quick
@pytest.mark.parametrize("first", GUARDED)
def test_one_guarded_capture_at_a_time(busy_app, first):
    method, path, body = GUARDED[first]
    running = busy_app.begin_capture(path, method, body=body)
    assert busy_app.mode()["cpu_active"]
    for second in [*GUARDED.values(), ("GET", "/profiler/start", None)]:
        assert BUSY in busy_app.request(*second, timeout=10).error(409)
    running.disconnect()


@pytest.mark.quiet
@pytest.mark.parametrize("method, path, body", [
    *GUARDED.values(),
    ("GET", "/debug/pprof/profile?seconds=600", None),
    ("GET", "/profile/wall?seconds=600", None),
])
def test_a_client_that_disconnects_ends_its_capture(busy_app, method, path, body):
    busy_app.begin_capture(path, method, body=body).disconnect()
    # Half a second is promised; the rest is for a busy machine.
    wait_until(lambda: not busy_app.captures(), "the capture to end", timeout=1.5)
    assert not busy_app.mode()["cpu_active"]


def test_only_the_capture_of_the_client_that_left_ends(busy_app):
    leaving = busy_app.begin_capture("/debug/pprof/profile?seconds=600")
    staying = busy_app.begin_capture("/debug/pprof/profile?seconds=2")
    leaving.disconnect()
    assert staying.response().profile().seconds > 1.99


@pytest.mark.quick
def test_force_ends_the_running_capture_and_both_get_a_profile(busy_app):
    first = busy_app.begin_capture("/profile/cpu?seconds=600")
    time.sleep(1)
    second = busy_app.profile("/profile/cpu?seconds=1&force=true")
    shortened = first.response().profile()
    assert 0.9 < shortened.seconds < 5 and shortened.total("burn_sixty")
    assert second.seconds > 0.99 and second.total("burn_sixty")


@pytest.mark.parametrize("route", ["/profile/wall", "/pprof/profile"])
def test_force_works_on_the_other_timed_routes(busy_app, route):
    first = busy_app.begin_capture("/profile/cpu?seconds=600")
    assert busy_app.profile(route + "?seconds=1&force=true&format=pprof").seconds > 0.99
    assert not busy_app.captures()
    assert first.response().profile().seconds < 5


def test_force_leaves_unguarded_captures_alone(busy_app):
    scrape = busy_app.begin_capture("/debug/pprof/profile?seconds=2")
    busy_app.profile("/profile/cpu?seconds=1&force=true")
    assert scrape.response().profile().seconds > 1.99


@pytest.mark.quiet
def test_captures_run_side_by_side_each_at_its_own_rate(launch):
    app = launch([program("burn.c"), "shares"])
    pending = {
        99: app.begin_capture("/debug/pprof/profile?seconds=3&hz=99"),
        49: app.begin_capture("/profile/cpu?seconds=3&frequency=49&guard=0"),
        997: app.begin_capture("/profile/cpu?seconds=3&hz=997"),
    }
    assert sorted((c["kind"], c["hz"], c["guarded"]) for c in app.captures()) == [
        ("cpu", 49, False), ("cpu", 99, False), ("cpu", 997, True)]
    profiles = {hz: capture.response().profile() for hz, capture in pending.items()}
    for hz, profile in profiles.items():
        assert profile.period == pytest.approx(1e9 / hz, rel=0.001)
        assert profile.total() == pytest.approx(profiles[997].total(), rel=0.15)


def test_no_request_waits_for_a_capture_and_one_too_many_is_refused(busy_app):
    running = [busy_app.begin_capture("/debug/pprof/profile?seconds=600")
               for _ in range(MAX_CAPTURES)]
    busy_app.get("/debug/pprof/profile?seconds=1").error(503)
    busy_app.get("/profile/cpu?seconds=1").error(503)
    mode = busy_app.mode()
    assert not mode["cpu_active"] and not mode["memory_suspended"]
    for path in "/", "/metrics", "/heap":
        busy_app.get(path, timeout=10).ok()

    running.pop().disconnect()
    wait_until(lambda: len(busy_app.captures()) < MAX_CAPTURES, "a free place")
    busy_app.profile("/profile/cpu?seconds=1")


def test_without_a_history_no_timer_outlives_a_capture(launch):
    busy_app = launch([program("burn.c"), "light"], {"PROFHTTP_HISTORY": 0})

    def timers():
        return busy_app.proc("timers").read_text()

    assert timers() == ""
    capture = busy_app.begin_capture("/profile/cpu?seconds=1")
    wait_until(timers, "a timer")
    capture.response().ok()
    wait_until(lambda: not timers(), "the timers to go")


def test_an_idle_program_has_an_empty_profile(launch):
    app = launch([program("burn.c"), "idle"])
    app.wait_for_output("ready")
    assert app.profile("/profile/cpu?seconds=1").check().total() < 0.03e9
