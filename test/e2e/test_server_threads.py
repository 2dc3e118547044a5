"""The library's threads come and go with their work, and slow requests leave room for the rest."""

import json
import os
import signal
import socket
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import pytest

from support.waiting import wait_until

IDLE = ["sh", "-c", "read line"]


def wait_for_one_thread(app):
    wait_until(lambda: len(app.own_threads()) == 1, "one thread of ours")


def send(app, path):
    """Sends a request, and returns the connection without waiting for the answer."""
    address = urlsplit(app.url)
    connection = socket.create_connection((address.hostname, address.port), timeout=60)
    connection.sendall(f"GET {path} HTTP/1.0\r\n\r\n".encode())
    return connection


@pytest.mark.quick
def test_one_thread_is_left_after_requests_and_it_sleeps(launch):
    app = launch(IDLE)
    for path in "/metrics", "/profile/cpu?seconds=1", "/profile/threads":
        app.get(path).ok()
        wait_for_one_thread(app)

    def slept():
        assert len(app.own_threads()) == 1
        before = app.own_wakeups()
        time.sleep(2.2)
        assert len(app.own_threads()) == 1
        return app.own_wakeups() == before
    wait_until(slept, "a sleep without wake-ups", 10)


def test_a_request_gets_one_worker(launch):
    app = launch(IDLE)
    with send(app, "/profile/cpu?seconds=60"):
        wait_until(lambda: "profhttp-gather" in app.own_threads().values(), "the capture")
        assert list(app.own_threads().values()).count("profhttp-http") == 2
    wait_for_one_thread(app)


def test_no_client_is_lost_while_the_server_ends_and_nothing_leaks(launch):
    app = launch(IDLE)

    def footprint():
        wait_for_one_thread(app)
        (tid,) = app.own_threads()
        return len(os.listdir(app.proc(f"task/{tid}/fd")))

    app.get("/mode").ok()
    descriptors = footprint()
    heap = json.loads(app.get("/status").ok().body)["profiler_heap_bytes"]
    for step in range(12):
        app.get("/mode").ok()
        time.sleep(0.697 + step * 0.0015)  # around the moment at which it ends
    wait_until(lambda: footprint() <= descriptors, "the descriptors to be closed")
    assert json.loads(app.get("/status").ok().body)["profiler_heap_bytes"] < heap + 512 * 1024


def test_a_client_is_told_when_no_thread_can_start(launch):
    script = """if True:
        import resource, sys
        hard = resource.getrlimit(resource.RLIMIT_NPROC)[1]
        for line in sys.stdin:
            resource.setrlimit(resource.RLIMIT_NPROC, (1 if "tight" in line else hard, hard))
            print("done", flush=True)"""
    app = launch([sys.executable, "-c", script])

    def is_refused():
        answer = app.get("/metrics")
        return answer.status == 503 and b"cannot start a thread" in answer.body

    app.ask("tight")
    assert is_refused()
    app.ask("loose")
    with send(app, "/profile/cpu?seconds=60"):
        wait_until(lambda: "profhttp-gather" in app.own_threads().values(), "the capture")
        app.ask("tight")
        assert is_refused()
        app.ask("loose")
        app.get("/metrics").ok()


def test_the_recorder_ends_after_a_capture_by_signal(launch):
    app = launch(IDLE, {"PROFHTTP_SIGNAL": "USR2"})
    for count in 1, 2:
        for event in "starting", "stopping":
            os.kill(app.pid, signal.SIGUSR2)
            wait_until(lambda: app.stderr().count(f'"{event}"') == count, event)
        wait_until(lambda: set(app.own_threads().values()).isdisjoint(
            {"profhttp-record", "profhttp-gather"}), "the recorder's end")


def test_lines_still_come_after_the_main_thread_has_ended(launch):
    script = """if True:
        import ctypes, threading, time
        threading.Thread(target=time.sleep, args=[60]).start()
        ctypes.CDLL(None).pthread_exit(None)"""
    app = launch([sys.executable, "-c", script], {"PROFHTTP_LOG": "debug"})
    wait_until(lambda: ") Z " in app.proc("stat").read_text(), "the main thread's end")
    app.get("/mode").ok()
    wait_until(lambda: "request answered" in app.stderr(), "the line")


@pytest.mark.parametrize("path, form", [
    ("/symbolz", b"0x1"), ("/", b"action=mem_fg"), ("/", b"action=dump_jeheap"),
    ("/?action=dump_stats", None), ("/profiler/stop", None), ("/memory", None)])
def test_slow_routes_share_a_limit_that_quick_ones_are_free_of(launch, path, form):
    script = "import os, sys; os.fork() or print(os.getpid(), flush=True); sys.stdin.read()"
    app = launch([sys.executable, "-c", script])
    app.wait_for_output("\n")
    child = int(app.stdout())
    wait_until(lambda: str(child).encode() in app.get("/processes").body, "the child")
    os.kill(child, signal.SIGSTOP)

    def ask():
        return app.get(path) if form is None else app.post(path, form)

    def is_refused():
        # Requests for a stopped process are slow too. They time out, so keep them coming.
        waiting = [send(app, f"/mode?pid={child}") for _ in range(26)]
        time.sleep(0.6)
        answer = ask()
        with ThreadPoolExecutor() as threads:
            for quick in threads.map(app.get, ["/metrics", "/status", "/mode", "/"]):
                quick.ok()
        for connection in waiting:
            connection.close()
        return answer.status == 503 and b"slow requests" in answer.body
    wait_until(is_refused, "a refusal")


def test_the_signal_that_wakes_our_thread_still_reaches_the_program(launch):
    app = launch(["python3", "-uc", """if True:
        import os, signal
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGSTKFLT])
        os.kill(os.getpid(), signal.SIGSTKFLT)
        print("sent")
        input()
        print(signal.sigtimedwait([signal.SIGSTKFLT], 0) is not None)"""])
    app.wait_for_output("sent\n")
    app.profile("/profile/cpu?seconds=1")
    assert app.ask("") == "True"
