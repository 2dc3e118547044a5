"""/profiler/start and /profiler/stop, as Mesos has them."""

import time

import pytest

from support import formats
from support.programs import program

pytestmark = pytest.mark.quiet


@pytest.mark.parametrize("method", ["GET", "POST"])
def test_start_then_stop(busy_app, workdir, method):
    assert busy_app.request(method, "/profiler/stop").error(400) == "Profiler not running.\n"
    assert busy_app.request(method, "/profiler/start").ok().text == "Profiler started.\n"
    before = busy_app.cpu_seconds()
    assert busy_app.request(method, "/profiler/start").error(400) == "Profiler already started.\n"
    time.sleep(2)
    used = busy_app.cpu_seconds() - before

    response = busy_app.request(method, "/profiler/stop")
    assert response.file_name() == "perftools.out"
    assert (workdir / "perftools.out").read_bytes() == response.body
    profile = formats.legacy_cpu(response.body)
    assert profile.period_us == 10_000
    assert profile.stacks.total() / 100 == pytest.approx(used, rel=0.3)
    assert busy_app.argv[0] in profile.maps
    assert busy_app.request(method, "/profiler/stop").error(400) == "Profiler not running.\n"


def test_a_chosen_rate_and_format(busy_app):
    busy_app.get("/profiler/start?hz=250").ok()
    time.sleep(1)
    profile = busy_app.profile("/profiler/stop?format=pprof")
    assert profile.period == 4_000_000
    assert profile.total("burn_sixty")


def test_a_bad_format_does_not_cost_the_capture(busy_app):
    busy_app.get("/profiler/start").ok()
    time.sleep(0.5)
    busy_app.get("/profiler/stop?format=gif").error(400)
    assert formats.legacy_cpu(busy_app.get("/profiler/stop").ok().body).stacks


def test_a_capture_ended_by_force_is_kept_for_stop(busy_app):
    busy_app.get("/profiler/start").ok()
    time.sleep(1)
    busy_app.get("/profile/cpu?seconds=3&force=true").ok()
    profile = busy_app.profile("/profiler/stop?format=pprof")
    assert 0.9 < profile.seconds < 3 and profile.total("burn_sixty")
    busy_app.get("/profiler/stop").error(400)


def test_stop_does_not_end_the_capture_of_another(busy_app):
    capture = busy_app.begin_capture("/profile/cpu?seconds=2")
    assert busy_app.get("/profiler/stop").error(400) == "Profiler not running.\n"
    assert capture.response().profile().seconds > 1.99


def test_stop_needs_no_writable_folder(launch, workdir):
    app = launch([program("burn.c"), "light"])
    workdir.chmod(0o555)
    app.get("/profiler/start").ok()
    time.sleep(0.5)
    assert formats.legacy_cpu(app.get("/profiler/stop").ok().body).stacks
    assert list(workdir.iterdir()) == []
