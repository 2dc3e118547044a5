"""Looking at a process tree through its one URL."""

import contextlib
import http.client
import socket
import threading
from pathlib import Path

from .client import Client
from .waiting import wait_until


def members(client):
    """The entries of /processes by pid; none while the port is changing hands."""
    with contextlib.suppress(OSError, http.client.HTTPException):
        answer = client.get("/processes")
        if answer.status == 200:
            return {entry["pid"]: entry for entry in answer.json()}
    return {}


def wait_for_members(client, pids, timeout=20):
    """Waits until the tree is exactly these processes."""
    wait_until(lambda: set(members(client)) == set(pids), f"a tree of {sorted(pids)}", timeout)


def grow(app, command):
    """Has family.c start a child, and returns its pid once it has joined."""
    pid = int(app.ask(command))
    wait_until(lambda: pid in members(app), f"process {pid} to join")
    if not command.endswith(("idle", "parent")):
        wait_until(lambda: members(app).get(pid, {}).get("name") == "worker", "it to work")
    return pid


def children_of(pid):
    return {int(word) for word in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()}


def is_alive(pid):
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    return False


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


WSGI_APP = """
def application(environ, start_response):
    start_response("200 OK", [])
    return [str(sum(i * i for i in range(200000))).encode()]
"""


@contextlib.contextmanager
def traffic(port, path):
    """Asks for the path again and again. Every answer must be a good one."""
    client, done, statuses = Client(f"http://127.0.0.1:{port}/"), threading.Event(), []

    def ask():
        while not done.is_set():
            statuses.append(None)
            statuses[-1] = client.get(path, headers={"Accept-Encoding": "gzip"}).status

    wait_until(lambda: is_listening(port), "the server")
    thread = threading.Thread(target=ask)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
    assert set(statuses) == {200}


def wait_for_workers(app, master, count, unlike=frozenset()):
    def settled():
        workers = children_of(master)
        is_whole = len(workers) == count and set(members(app)) == {master, *workers}
        return is_whole and not workers & unlike and workers
    return wait_until(settled, f"{count} workers")
