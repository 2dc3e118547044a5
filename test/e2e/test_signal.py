"""PROFHTTP_SIGNAL: a signal starts a capture, and stops it."""

import json
import os
import re
import signal
import time
from pathlib import Path

import pytest

from support import pprof
from support.programs import program
from support.waiting import wait_until


@pytest.fixture
def start(launch):
    def start(behaviour="plain", server=False, **settings):
        env = {"PROFHTTP_SIGNAL": "USR2", "PROFHTTP_PORT": 0 if server else "off",
               **{f"PROFHTTP_{name.upper()}": value for name, value in settings.items()}}
        app = launch([program("signalled.c"), behaviour], env, server=server)
        app.wait_for_output("ready")
        return app
    return start


def events(app):
    """Every line on stderr must be one."""
    return [json.loads(line) for line in app.stderr().splitlines()]


def next_event(app, seen):
    return wait_until(lambda: events(app)[seen:], "an event")[0]


def toggle(app, pid=None, number=signal.SIGUSR2):
    """Sends the signal, and returns the event that it leads to."""
    seen = len(events(app))
    os.kill(pid or app.pid, number)
    return next_event(app, seen)


def capture(app, seconds=0.5, **options):
    """Returns the file."""
    assert toggle(app, **options)["event"] == "starting"
    time.sleep(seconds)
    stopping = toggle(app, **options)
    assert stopping["event"] == "stopping"
    return Path(stopping["profile_filename"])


def read(path):
    return pprof.parse(Path(path).read_bytes()).check()


@pytest.mark.quiet
def test_two_signals_make_a_file(start, workdir):
    app = start()
    paths = [capture(app), capture(app)]
    assert sorted(workdir.iterdir()) == sorted(paths)
    for path in paths:
        assert re.fullmatch(rf"profhttp\.{app.pid}\.[0-9a-f]{{12}}\.profile", path.name)
        assert path.stat().st_mode & 0o777 == 0o600 and path.read_bytes()[:2] == b"\x1f\x8b"
        assert read(path).share("works") > 0.7 and read(path).period == 10_100_000
    assert [event["event"] for event in events(app)] == ["listening", *["starting", "stopping"] * 2]
    for event in events(app):
        assert event["message"] and event["pid"] == app.pid
        assert [event[f"profile_{key}"] for key in ["mode", "interval", "timeout_s"]] == [
            "cpu", 10100, 30]
    assert app.wait() == 0


@pytest.mark.quick
@pytest.mark.parametrize("name, number", [("SIGUSR1", signal.SIGUSR1), ("12", 12),
                                          ("RTMIN+3", signal.SIGRTMIN + 3)])
def test_other_signals(start, name, number):
    assert read(capture(start(signal=name), number=number)).total("works")


@pytest.mark.parametrize("behaviour", ["own-handler", "ignores", "blocks"])
def test_the_signal_stays_ours(start, behaviour):
    app = start(behaviour)
    assert read(capture(app)).total("works")
    assert app.wait() == 0


def test_each_forked_worker_has_its_own_capture(start):
    app = start("forks")
    child = int(app.stdout().split()[0])
    toggle(app)
    path = capture(app, pid=child)
    assert f".{child}." in path.name and read(path).total("forks")
    assert toggle(app)["event"] == "stopping"


@pytest.mark.quiet
def test_the_timeout_stops_it(start):
    app = start(timeout_s=1, interval=2000)
    toggle(app)
    profile = read(next_event(app, 2)["profile_filename"])
    assert profile.seconds == pytest.approx(1, abs=0.3) and profile.period == 2_000_000
    assert toggle(app)["event"] == "starting"


@pytest.mark.quiet
def test_exit_stops_it(start):
    app = start()
    toggle(app)
    time.sleep(0.3)
    assert app.wait() == 0
    assert read(events(app)[-1]["profile_filename"]).total("works")


@pytest.mark.quiet
def test_wall_mode(start):
    profile = read(capture(start(mode="wall"), seconds=1))
    assert profile.default_type == "wall" and profile.total("naps") and profile.total("works")
    assert profile.share("plain") == pytest.approx(0.5, abs=0.05)


@pytest.mark.quiet
@pytest.mark.parametrize("heap", ["1", "0"])
def test_object_mode_counts_allocations(start, heap):
    app = start(mode="object", heap=heap)
    profile = read(capture(app, seconds=1.5))
    assert events(app)[0]["profile_interval"] == profile.period == 100
    assert profile.by_leaf()["allocates_often"] / profile.total() == pytest.approx(0.9, abs=0.06)
    assert profile.share("allocates_much", "alloc_space") > 0.9


def test_a_table_in_place_of_stacks(start):
    assert re.search(r"%.*%.* works\b", capture(start(raw=0)).read_text())


def test_cpu_mode_is_guarded(start):
    app = start(server=True)
    assert app.url in events(app)[0]["message"] and len(events(app)) == 1
    toggle(app)
    assert app.mode()["memory_suspended"]
    app.get("/profile/cpu?seconds=1").error(409)

    pending = app.begin("GET", "/profile/cpu?seconds=60&force=true")
    assert next_event(app, 2)["event"] == "stopping"
    refused = toggle(app)
    assert refused["event"] == "failed" and "already running" in refused["message"]
    pending.disconnect()


def test_a_profile_that_cannot_be_written_is_kept(start, workdir):
    app = start(file_prefix="later")
    toggle(app)
    time.sleep(0.5)
    failed = toggle(app)
    assert failed["event"] == "failed" and "No such file or directory" in failed["message"]
    assert failed["profile_filename"].startswith(f"{workdir}/later/")

    (workdir / "later").mkdir()
    (workdir / "later").chmod(0o777)
    assert read(toggle(app)["profile_filename"]).total("works")


def test_the_switch_of_mesos_holds(launch):
    app = launch([program("signalled.c"), "plain"],
                 {"PROFHTTP_SIGNAL": "USR2", "LIBPROCESS_ENABLE_PROFILER": "0"})
    app.wait_for_output("ready")
    failed = toggle(app)
    assert failed["event"] == "failed" and "LIBPROCESS_ENABLE_PROFILER" in failed["message"]


def test_a_reused_descriptor_gets_no_log(start, workdir):
    app = start("reuses-stderr", timeout_s=1)
    os.kill(app.pid, signal.SIGUSR2)
    wait_until(lambda: list(workdir.glob("profhttp.*.profile")), "the file")
    assert app.wait() == 0
    assert (workdir / "data").read_bytes() == b"" and len(events(app)) == 1


def test_a_storm_of_signals(start, workdir):
    app = start(signal="RTMIN+3")
    for _ in range(40):
        os.kill(app.pid, signal.SIGRTMIN + 3)
    wait_until(lambda: len(events(app)) == 41, "an event for each")
    assert len(list(workdir.iterdir())) == 20 and app.wait() == 0
