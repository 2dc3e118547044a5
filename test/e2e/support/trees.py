"""Looking at a process tree through its one URL."""

import contextlib
import http.client
import socket
from pathlib import Path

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
