"""The variables that govern start-up, and what becomes of bad ones."""

import contextlib
import os
import re
import socket
import stat

import pytest

from support.places import IS_ROOT, library
from support.process import OWN_NETWORK
from support.programs import SOURCES, program
from support.tools import free_port, run

pytestmark = pytest.mark.quick

MIB = 1 << 20


def started(launch, env, **options):
    """An idle program that has reached main, whether or not there is a server."""
    app = launch([program("burn.c"), "idle"], env, server=False, **options)
    app.wait_for_output("ready")
    return app


def has_server(app):
    return app.address_file.exists()


def test_the_server_listens_when_main_starts(launch):
    app = started(launch, {})
    assert has_server(app)
    app.wait_for_server()
    assert re.fullmatch(r"http://127\.0\.0\.1:\d+/", app.url)
    assert app.status()["pid"] == app.pid


def test_start_up_prints_one_line_and_never_to_stdout(launch):
    app = started(launch, {})
    app.wait_for_server()
    app.get("/status").ok()
    assert app.stdout() == "ready\n"
    [line] = app.stderr().splitlines()
    assert app.url in line


@pytest.mark.parametrize("level", ["off", "error"])
def test_quiet_log_levels_hide_the_start_up_line(launch, level):
    app = started(launch, {"PROFHTTP_LOG": level})
    assert has_server(app)
    assert app.stderr() == ""


def test_debug_level_keeps_to_stderr(launch):
    app = launch([program("burn.c"), "idle"], {"PROFHTTP_LOG": "debug"})
    app.profile("/profile/cpu?seconds=1")
    assert app.url in app.stderr()
    assert app.stdout() == "ready\n"


@pytest.mark.parametrize("value", ["0", "false", "OFF", "No", "  0 "])
def test_disabled_means_no_thread_socket_timer_or_handler(launch, value):
    app = started(launch, {"PROFHTTP_ENABLE": value})
    plain = started(launch, {}, preload=False)

    def traces(process):
        signals = re.findall(r"Sig(?:Blk|Ign|Cgt):.*", process.proc("status").read_text())
        return (len(process.threads()), sorted(os.listdir(process.proc("fd"))),
                process.proc("timers").read_text(), signals, process.stderr())

    assert traces(app) == traces(plain)
    assert not has_server(app)


@pytest.mark.parametrize("value", ["1", "TRUE", "On", " yes ", "", "  "])
def test_spellings_of_on_and_of_unset(launch, value):
    app = started(launch, {"PROFHTTP_ENABLE": value})
    assert has_server(app)
    assert len(app.log()) == 1


@pytest.mark.parametrize("name, value, hint", [
    ("PROFHTTP_ENABLE", "maybe", "0"),
    ("LIBPROCESS_ENABLE_PROFILER", "2", "0"),
    ("PROFHTTP_LOG", "loud", "debug"),
    ("PROFHTTP_HEAP", "sometimes", "inactive"),
    ("PROFHTTP_HEAP_SAMPLE_BYTES", "-1", ""),
    ("PROFHTTP_HEAP_SAMPLE_BYTES", "9" * 30, ""),
    ("PROFHTTP_HEAP_SAMPLE_BYTES", "4X", "4M"),
    ("PROFHTTP_HEAP_SAMPLE_BYTES", "17179869185G", "4M"),
    ("PROFHTTP_CHILDREN", "all", "0"),
    ("PROFHTTP_SIGNAL", "SIGNOTHING", "USR2"),
    ("PROFHTTP_MODE", "fast", "wall"),
    ("PROFHTTP_INTERVAL", "1.5x", ""),
    ("PROFHTTP_TIMEOUT_S", "soon", ""),
    ("PROFHTTP_RAW", "cooked", "0"),
    ("PROFHTTP_PROT", "6060", ""),
    pytest.param("PROFHTTP_LOG", "%n%s\n" * 5000, "debug", id="long"),
])
def test_a_bad_setting_gets_one_line_and_stops_nothing(launch, name, value, hint):
    app = started(launch, {name: value})
    app.wait_for_server()
    [line] = [line for line in app.stderr().splitlines() if app.url not in line]
    assert name in line and hint in line
    app.get("/mode").ok()


@pytest.mark.parametrize("value", ["65536", "-1", "http", "80x"])
def test_a_bad_port_is_named(launch, value):
    app = started(launch, {"PROFHTTP_PORT": value}, wrapper=OWN_NETWORK)
    assert len([line for line in app.log() if "PROFHTTP_PORT" in line and "65535" in line]) == 1
    assert app.running()


def test_port_off_means_no_server(launch):
    app = started(launch, {"PROFHTTP_PORT": "off"})
    assert not has_server(app)
    assert "http://" not in app.stderr()


def test_a_chosen_port_is_used(launch):
    port = free_port()
    assert launch([program("burn.c"), "idle"], {"PROFHTTP_PORT": port}).port == port


def test_a_chosen_port_that_is_taken_is_reported(launch):
    with socket.create_server(("127.0.0.1", 0)) as holder:
        port = holder.getsockname()[1]
        app = started(launch, {"PROFHTTP_PORT": port})
    [line] = app.log()
    assert str(port) in line
    assert not has_server(app)


def test_a_taken_default_port_gives_way_to_a_free_one(launch):
    with socket.socket() as holder:
        # If this fails, the port is taken all the same.
        with contextlib.suppress(OSError):
            holder.bind(("127.0.0.1", 6060))
            holder.listen()
        app = launch([program("burn.c"), "idle"], {"PROFHTTP_PORT": None})
        assert app.port != 6060
        assert app.status()["pid"] == app.pid


def test_the_default_address(launch):
    app = launch([program("burn.c"), "idle"], {"PROFHTTP_PORT": None}, wrapper=OWN_NETWORK)
    assert app.url == "http://127.0.0.1:6060/"


def test_an_address_file_that_cannot_be_written_is_reported(launch):
    app = started(launch, {"PROFHTTP_ADDRESS_FILE": "/no/such/folder/address"})
    assert "/no/such/folder/address" in app.stderr()
    app.url = re.search(r"http://127\.0\.0\.1:\d+/", app.stderr())[0]
    assert app.status()["pid"] == app.pid


@pytest.mark.parametrize("method, path, body", [
    ("GET", "/profiler/start", None),
    ("POST", "/cpu", '{"seconds":1,"hz":99}'),
    ("POST", "/", "action=time_fg&time_secs=1&hz=99"),
    ("GET", "/profile/cpu?seconds=1", None),
    ("GET", "/profile/wall?seconds=1", None),
    ("GET", "/debug/pprof/profile?seconds=1", None),
    ("GET", "/pprof/profile?seconds=1", None),
])
def test_the_mesos_switch_forbids_captures_but_not_the_server(launch, method, path, body):
    app = launch([program("burn.c"), "idle"], {"LIBPROCESS_ENABLE_PROFILER": "0"})
    assert "LIBPROCESS_ENABLE_PROFILER" in app.request(method, path, body).error(400)
    assert app.status()["cpu_enabled"] is False
    app.profile("/heap")


@pytest.mark.parametrize("env, period", [
    ({}, 512 << 10),
    ({"PROFHTTP_HEAP_SAMPLE_BYTES": 4096}, 4096),
    ({"PROFHTTP_HEAP_SAMPLE_BYTES": 4100}, 4096),
    ({"PROFHTTP_HEAP_SAMPLE_BYTES": "64k"}, 64 << 10),
    ({"PROFHTTP_HEAP_SAMPLE_BYTES": "4MiB"}, 4 * MIB),
    ({"PROFHTTP_HEAP_SAMPLE_BYTES": 4096, "MALLOC_CONF": "lg_prof_sample:16"}, 1 << 16),
])
def test_the_heap_sample_period(launch, env, period):
    app = launch([program("heap.c")], env)
    app.ask(f"keep a 4 {16 * MIB}")
    assert app.profile("/heap").period == app.status()["heap_sample_bytes"] == period


@pytest.mark.skipif(not IS_ROOT, reason="only root can make a setuid program of another user")
def test_the_library_is_inert_in_a_setuid_program(launch, workdir):
    # The loader ignores LD_PRELOAD here, so the library is linked in.
    run(["gcc", "-D_GNU_SOURCE", "-o", workdir / "setuid", SOURCES / "burn.c", "-Wl,--no-as-needed",
         library(), f"-Wl,-rpath,{library().parent}"])
    os.chown(workdir / "setuid", 1, 1)
    (workdir / "setuid").chmod(0o755 | stat.S_ISUID)
    app = launch([workdir / "setuid", "idle"], {"PROFHTTP_PORT": 0}, preload=False)
    app.wait_for_output("ready")
    assert re.search(r"Uid:\t\d+\t1\t", app.proc("status").read_text())
    assert (len(app.threads()), app.stderr(), has_server(app)) == (1, "", False)
