"""Programs that fork, exit or change privileges at awkward moments end as they do without us."""

import contextlib
import re
import socket
import time
from urllib.parse import urlsplit

import pytest

from support import pprof
from support.programs import program, shared_object
from support.waiting import wait_until

ENDINGS = ["_exit", "exit", "quick_exit", "exec"]
# Far below the minute that a program may wait for its recording.
PROMPTLY = 25


def start(launch, *arguments, **options):
    plugin = shared_object("leaving.c", "-DPLUGIN")
    return launch([program("leaving.c", "-rdynamic"), *arguments, plugin], **options)


def outcome(app):
    return app.wait(PROMPTLY), app.stdout()


def compare(launch, *arguments, is_recorded=True):
    """Runs the program alone, idle, during its first request, recording, and leaving evidence."""
    output = launch.workdir / "recording.pb.gz"
    alone = start(launch, *arguments, preload=False)
    idle = start(launch, *arguments)
    recording = start(launch, *arguments, env={"PROFHTTP_OUTPUT": output})
    witness = start(launch, *arguments, env={"PROFHTTP_DUMP_DIR": launch.workdir})
    asked = start(launch, *arguments)
    asked.wait_for_output("ready")
    with socket.socket() as client:
        with contextlib.suppress(ConnectionError):
            client.connect(("127.0.0.1", urlsplit(asked.url).port))
            client.sendall(b"GET /profile/cpu?seconds=1 HTTP/1.0\r\n\r\n")
        expected = outcome(alone)
        assert expected[0] in (0, 7)
        assert [outcome(app) for app in (idle, recording, witness, asked)] == [expected] * 4
    assert "may be lost" not in witness.stderr() and list(launch.workdir.glob("*.evidence")) == []
    if is_recorded:
        assert pprof.parse(output.read_bytes()).total("burn_first") > 0


@pytest.mark.parametrize("place", ["in-callback", "in-constructor"])
@pytest.mark.parametrize("action", [*ENDINGS, "failed-exec", "fork", "dlopen", "prctl"])
def test_inside_the_loader(launch, place, action):
    # After an exec, the recording is that of the new program.
    compare(launch, place, action, is_recorded=action != "exec")


@pytest.mark.parametrize("action", ["_exit", "chroot"])
def test_while_another_thread_holds_the_loader(launch, action):
    compare(launch, "beside-callback", action, is_recorded=False)


@pytest.mark.parametrize("action", ["prctl", "setuid", "_exit", "failed-exec"])
def test_inside_fork_handlers(launch, action):
    compare(launch, "in-fork-handlers", action)


@pytest.mark.parametrize("action", ["_exit", "prctl", "fork", "_Fork", "vfork", "clone"])
def test_in_a_signal_handler_on_top_of_malloc(launch, action):
    compare(launch, "over-malloc", action, is_recorded=False)


def test_in_a_handler_that_holds_a_lock_that_our_thread_waits_for(launch):
    compare(launch, "over-locked-malloc", "_exit", is_recorded=False)


def test_a_worker_forked_by_a_handler_is_profiled(launch):
    app = start(launch, "worker-from-handler")
    app.wait_for_output("\n")
    worker = int(app.stdout().split()[1])
    wait_until(lambda: app.get(f"/status?pid={worker}").status == 200, "the worker to join")


@pytest.mark.parametrize("behaviour", ["inline-in-main", "inline-in-child", "inline-after-main",
                                       "main-after-inline", "return-after-inline"])
def test_threads_that_end_by_an_inline_system_call(launch, behaviour):
    compare(launch, behaviour)


def test_an_inline_exit_is_noticed_without_io_uring(launch):
    refusing = [program("awkward/refuse.c", "-lseccomp"), "io_uring_setup", "--"]
    assert outcome(start(launch, "inline-in-main", wrapper=refusing)) == (7, "ready\n")


def test_waiting_for_an_inline_exit_costs_no_wake_up(launch):
    app = start(launch, "inline-after-input")
    app.wait_for_output("ready")
    [thread] = app.own_threads()

    def switches():
        return re.findall(r"ctxt_switches:\s*(\d+)", app.proc(f"task/{thread}/status").read_text())

    def rests_for_two_seconds():
        before = switches()
        time.sleep(2)
        return switches() == before

    wait_until(rests_for_two_seconds, "our thread to rest", 10)
    assert outcome(app) == (7, "ready\n")
