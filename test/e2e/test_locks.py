"""Lock profiles: who waits, for how long, and who is to blame."""

import time

import pytest

from support import pprof
from support.command import profhttp
from support.programs import program
from support.tools import go_pprof
from support.waiting import wait_until

UNKNOWN = "[unknown holder]"
ABSEIL = ["-labsl_synchronization", "-labsl_time"]


def ready(app):
    app.wait_for_output("ready")
    return app


@pytest.fixture
def contend(launch):
    return lambda *arguments, flags=(): ready(
        launch([program("locks/contend.c", *flags), *arguments]))


def both_blames(app, seconds=1):
    pending = [app.begin("GET", f"/profile/locks?seconds={seconds}&blame={blame}")
               for blame in ("holder", "waiter")]
    return [each.response().profile().check() for each in pending]


def of_lock(name):
    return lambda sample: sample.labels.get("lock") == name


@pytest.mark.quiet
@pytest.mark.parametrize("hold_us, seconds", [(20, 2), (1000, 2), (100_000, 3)])
def test_the_holder_gets_the_delay_that_the_program_measured(contend, hold_us, seconds):
    app = contend("mutex", hold_us)
    app.get("/profile/locks?seconds=1").ok()
    pending = [app.begin_capture(f"/profile/locks?seconds={seconds}&blame={blame}")
               for blame in ("holder", "waiter")]
    began, before = time.monotonic(), int(app.ask(""))
    time.sleep(seconds - 0.1)
    measured = (int(app.ask("")) - before) * seconds / (time.monotonic() - began)
    holders, waiters = (each.response().profile().check() for each in pending)

    assert holders.share("guilty") >= 0.9
    assert holders.total("innocent") == waiters.total("innocent") == 0
    assert holders.total() == pytest.approx(measured, rel=0.15)
    assert waiters.total() == pytest.approx(measured, rel=0.15)
    assert waiters.share("victim") > 0.5


@pytest.mark.quick
def test_a_lock_profile_has_the_types_and_labels_of_the_manual(contend):
    holders, waiters = both_blames(contend("mutex", 5000))
    for profile in holders, waiters:
        assert profile.sample_types == [("contentions", "count"), ("delay", "nanoseconds")]
        assert profile.default_type == "delay" and profile.warnings == []
        assert profile.share(of_lock("hot_mutex")) > 0.99
        assert profile.total(kind="contentions") > 10
        assert not profile.names() & {"await_condition", "await_work"}
    assert holders.by_label("thread").most_common(1)[0][0] == "guilty"
    assert waiters.by_label("thread").most_common(1)[0][0] == "victim"


@pytest.mark.parametrize("kind, lock", [
    ("timed", "hot_mutex"), ("recursive", "hot_mutex"), ("robust", "hot_mutex"),
    ("inheriting", "hot_mutex"), ("c11", "hot_mtx"), ("writer", "hot_rwlock"),
    ("reader", "hot_rwlock"), ("futex", "hot_word"), ("member", "account+0x40"),
    ("heap", None), ("stdio", None)])
def test_each_kind_of_lock_is_named_and_blamed(contend, kind, lock):
    app = contend(kind, 20_000, 1)
    holders, waiters = both_blames(app)
    assert holders.share("guilty") > 0.7 and waiters.share("victim") > 0.7
    assert "innocent" not in holders.names()
    if kind != "stdio":
        assert holders.share(of_lock(lock or app.stdout().split()[1])) > 0.99


@pytest.mark.parametrize("flags", [["-Wl,-z,now,-z,relro"], ["-fno-plt"], ["-no-pie", "-fno-pie"]],
                         ids=lambda flags: flags[0])
def test_short_waits_are_timed_however_the_program_calls_libc(contend, flags):
    app = contend("mutex", 1000, flags=flags)

    def surroundings():
        maps = [line for line in app.proc("maps").read_text().splitlines() if "/contend" in line]
        return maps, app.ask("address")

    before = surroundings()
    holders = app.profile("/profile/locks?seconds=1")
    # Only a wrapper sees the holder as it unlocks. From outside it is asleep.
    assert holders.by_leaf().most_common(1)[0][0] in ("guilty", "let_go")
    assert surroundings() == before


def test_waits_are_timed_in_a_process_that_is_not_dumpable(contend):
    app = contend("mutex", 5000)
    app.ask("undumpable")
    holders, waiters = both_blames(app)
    assert holders.share("guilty") > 0.7 and waiters.share("victim") > 0.7
    assert any("PROFHTTP_DUMPABLE" in warning for warning in holders.warnings)


@pytest.mark.parametrize("kind, lock", [
    ("std", "shop::ledger"), ("shared", "shop::prices"), ("absl", "unknown")])
def test_the_locks_of_cpp(launch, kind, lock):
    holders, waiters = both_blames(ready(launch([program("locks/contend.cc", *ABSEIL), kind])))
    assert holders.share("guilty") > 0.7 and waiters.share("victim") > 0.7
    assert holders.share(of_lock(lock)) > 0.99
    assert "idle" not in waiters.names()


def test_the_locks_of_rust(launch):
    holders, waiters = both_blames(ready(launch([program("locks/contend.rs")])))
    assert holders.share("contend::guilty") > 0.7 and waiters.share("contend::victim") > 0.7
    assert holders.share(of_lock("contend::LEDGER")) > 0.99
    assert "contend::idle" not in waiters.names()


def test_a_futex_in_code_without_symbols_is_left_out_with_a_warning(contend):
    profile = contend("futex", 5000, flags=["-s"]).profile("/profile/locks?seconds=1")
    assert profile.total() == 0 and "without symbols" in profile.warnings[0]


def test_the_gil_is_blamed_on_the_python_code_that_holds_it(launch):
    app = ready(launch(["/usr/bin/python3", program("locks/gil.py")]))
    holders, waiters = both_blames(app, 2)
    assert holders.share(of_lock("GIL")) > 0.95
    assert holders.share("guilty") > 0.8 and holders.share("innocent") < 0.05
    assert waiters.share("victim") > 0.5


def test_a_child_inherits_no_wait_for_the_gil(launch):
    app = ready(launch(["/usr/bin/python3", program("locks/gil_fork.py")]))
    app.get("/debug/pprof/block").ok()
    child = int(app.ask(""))
    wait_until(lambda: app.get(f"/status?pid={child}").status == 200, "the child to join")
    url = f"/profile/locks?seconds=1&pid={child}"
    app.get(url).ok()
    app.ask("")
    holders = app.profile(url).check()
    assert holders.share("guilty") > 0.8 and holders.total(kind="contentions") > 10


@pytest.mark.parametrize("behaviour, lock, delay", [
    ("jump", "second", 0.3e9), ("nest", "first", 0.6e9)], ids=["jump", "nest"])
def test_a_wait_that_a_signal_handler_interrupts(launch, behaviour, lock, delay):
    app = ready(launch([program("locks/interrupted.c", "-Wl,-z,now"), behaviour]))
    for route in "block", "mutex":
        app.get(f"/debug/pprof/{route}").ok()
    app.ask("")
    assert app.profile("/debug/pprof/block").check().total(of_lock(lock)) >= delay
    assert app.profile("/debug/pprof/mutex").check().total("main") >= 0.9 * delay


def stuck(launch, behaviour, waiter):
    app = ready(launch([program("locks/stuck.c"), behaviour]))
    wait_until(lambda: f"({waiter}) waits" in app.get("/profile/threads?debug=2").text, "the wait")
    return app


def test_a_wait_that_outlasts_the_capture_is_blamed_on_where_the_holder_is(launch):
    holders, waiters = both_blames(stuck(launch, "busy", "bystander"))
    assert waiters.total("bystander") == pytest.approx(waiters.duration_nanos, rel=0.15)
    assert holders.by_label("thread").keys() == {"busy_holder"}
    assert holders.share("busy_holder") > 0.5


@pytest.mark.parametrize("behaviour, waiter", [
    ("held_by_reader", "late_writer"), ("other_process", "sharer"), ("ended_owner", "bystander")])
def test_a_holder_that_cannot_be_seen_is_marked(launch, behaviour, waiter):
    holders, waiters = both_blames(stuck(launch, behaviour, waiter))
    assert holders.names() == {UNKNOWN} and waiters.share(waiter) == 1
    assert holders.total() == pytest.approx(holders.duration_nanos, rel=0.15)


@pytest.mark.parametrize("path, blamed", [("mutex", "guilty"), ("block", "victim")])
def test_gos_routes_add_up_from_the_first_request(contend, path, blamed):
    app = contend("mutex", 5000)
    url = f"/debug/pprof/{path}"
    first = app.profile(url).check()
    assert first.period_type == ("contentions", "count") and first.period == 1
    assert first.total() < 0.5e9 and first.duration_nanos == 0
    wait_until(lambda: app.profile(url).total() > 2e9, "two seconds of delay")
    assert app.profile(url).share(blamed) > 0.8

    top = go_pprof("-top", "-cum", app.url_of(url)).stdout
    assert "Type: delay" in top and blamed in top
    text = app.get(f"{url}?debug=1").ok().body
    assert app.post("/convert", text).profile().share(blamed, "delay") > 0.8
    change = app.profile(f"{url}?seconds=1")
    assert change.seconds == pytest.approx(1, abs=0.5) and change.total() < app.profile(url).total()


def test_bad_parameters_are_refused(shared_app):
    assert "holder or waiter" in shared_app.get("/profile/locks?blame=nobody").error(400)
    assert "history has no lock" in shared_app.get("/profile/locks?last=1m").error(400)
    assert "for CPU" in shared_app.get("/profile/locks?format=legacy").error(400)


def test_a_whole_run_is_recorded_with_the_mode(launch, workdir):
    app = ready(launch([program("locks/contend.c"), "mutex", 5000],
                       {"PROFHTTP_MODE": "locks", "PROFHTTP_OUTPUT": workdir / "locks.pb.gz"}))
    wait_until(lambda: int(app.ask("")) > 1e9, "a second of delay")
    assert app.wait() == 0
    profile = pprof.parse((workdir / "locks.pb.gz").read_bytes())
    assert profile.share("guilty") > 0.8 and profile.share(of_lock("hot_mutex")) > 0.99


def test_the_command_records_the_locks_of_a_run(tmp_path):
    script = f"sleep 1.5 | {program('locks/contend.c')} mutex 5000"
    profhttp("run", "--port", "off", "-m", "locks", "-o", tmp_path / "locks.pb.gz", "sh", "-c",
             script)
    profile = pprof.parse((tmp_path / "locks.pb.gz").read_bytes())
    assert profile.share("guilty") > 0.8 and profile.share(of_lock("hot_mutex")) > 0.99


def test_the_contended_lock_of_mariadb_is_named(launch, workdir):
    socket = f"--socket={workdir}/socket"
    server = launch(["mariadbd", "--no-defaults", f"--datadir={workdir}", socket, "--skip-innodb",
                     "--skip-networking", "--skip-grant-tables", "--default-storage-engine=MyISAM"])
    wait_until(lambda: "ready for connections" in server.stderr(), "MariaDB", 60)
    # Reading the variables takes a global lock once for each of them.
    launch(["mariadb-slap", "--no-defaults", socket, "--concurrency=4", "--create-schema=load_test",
            "--create=CREATE TABLE t (n INT)", "--query=SHOW GLOBAL VARIABLES",
            "--number-of-queries=1000000"], preload=False)
    lock = of_lock("LOCK_global_system_variables")
    wait_until(lambda: server.profile("/debug/pprof/mutex").total(lock, "contentions") > 20,
               "contention", 60)
    profile = server.profile("/debug/pprof/mutex").check()
    assert profile.total(lambda sample: lock(sample) and "fill_variables" in sample.stack) > 0


@pytest.mark.parametrize("flags", [[], ["-Wl,-z,now"]], ids=["lazy", "now"])
def test_locks_behave_as_they_do_without_us(launch, flags):
    def rounds(app, count):
        for done in range(app.stdout().count("done"), count):
            app.send("")
            wait_until(lambda: app.stdout().count("done") > done or not app.running(), "a round")
        return app.stdout()

    path = program("locks/semantics.c", *flags)
    expected = rounds(launch([path], preload=False), 1)
    app = launch([path])
    app.get("/debug/pprof/block").ok()
    # Imports that are bound at their first call are watched from some later round on.
    count = 0
    while app.profile("/debug/pprof/block").total("contend", "contentions") < 30:
        count += 1
        assert rounds(app, count) == expected * count and count < 100
