"""Who holds the port: the URL outlives its owner, and strangers get no part in the tree."""

import os
import signal
import socket
import struct
import time

import pytest

from support.programs import program
from support.trees import children_of, grow, is_listening, members, wait_for_members
from support.waiting import wait_until

MESSAGE = struct.Struct("QQ")  # a nonce and a proof


@pytest.fixture
def family(launch):
    return launch([program("family.c")])


@pytest.mark.quiet
@pytest.mark.parametrize("ending", ["exit", "crash"])
def test_the_eldest_survivor_takes_the_port_until_none_is_left(family, ending):
    child = grow(family, "spawn parent")
    (grandchild,) = wait_until(lambda: children_of(child), "the grandchild")
    wait_for_members(family, [family.pid, child, grandchild])

    family.send(ending)
    family.wait()
    wait_for_members(family, [child, grandchild], timeout=2)
    assert family.status()["pid"] == child

    os.kill(child, signal.SIGKILL)
    wait_for_members(family, [grandchild], timeout=2)
    assert family.profile("/profile/cpu?seconds=1").total("child_works")

    os.kill(grandchild, signal.SIGKILL)
    wait_until(lambda: not is_listening(family.port), "the port to be free", 2)
    assert len(family.stderr().splitlines()) == 1


@pytest.mark.quiet
def test_the_url_survives_daemonizing(family):
    family.status()
    family.send("daemonize")
    assert family.popen.wait(10) == 0
    daemon = int(wait_until(family.stdout, "the daemon's pid"))
    wait_for_members(family, [daemon], timeout=2)
    assert len(family.stderr().splitlines()) == 1


@pytest.mark.quiet
def test_the_owner_keeps_the_port_across_exec(family):
    child = grow(family, "fork busy")
    pending = family.begin_capture("/profile/cpu?seconds=60&pid=all")
    time.sleep(0.5)
    assert family.ask("exec") == str(family.pid)
    assert pending.response().profile().total("child_works"), "a capture is cut short, not lost"
    wait_for_members(family, [family.pid, child], timeout=2)
    assert family.status()["pid"] == family.pid
    assert len(family.stderr().splitlines()) == 1


def test_a_child_with_another_port_starts_a_tree_of_its_own(launch, workdir):
    script = f"PROFHTTP_ADDRESS_FILE=inner {program('family.c')} idle; :"
    outer = launch(["sh", "-c", script])
    wait_until((workdir / "inner").exists, "the inner address")
    assert (workdir / "inner").read_text().strip() != outer.url
    assert set(members(outer)) == {outer.pid}


def tree_socket():
    link = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    link.settimeout(10)
    return link


def test_a_stranger_cannot_join(launch):
    family = launch([program("family.c")], root=True)  # the test's own user
    with tree_socket() as link:
        link.connect("\0" + family.ask("socket"))
        link.send(MESSAGE.pack(1, 0))
        _, owners_proof = MESSAGE.unpack(link.recv(64))
        assert os.getpid() not in members(family)
        link.send(MESSAGE.pack(0, owners_proof))
        assert link.recv(64) == b""
    assert set(members(family)) == {family.pid}
    family.get(f"/status?pid={os.getpid()}").error(404)


def test_silent_strangers_do_not_keep_children_out(launch):
    family = launch([program("family.c")], root=True)
    name, links = "\0" + family.ask("socket"), [tree_socket() for _ in range(300)]
    for link in links:
        link.connect(name)
    child = grow(family, "fork idle")
    assert set(members(family)) == {family.pid, child}
    for link in links:
        link.close()


def test_a_stranger_with_the_sockets_name_cannot_query_a_member(launch):
    family = launch([program("family.c")], root=True)
    name, child = "\0" + family.ask("socket"), grow(family, "fork idle")
    os.kill(child, signal.SIGSTOP)
    family.send("crash")
    family.wait()

    with tree_socket() as squatter:
        squatter.bind(name)
        squatter.listen()
        os.kill(child, signal.SIGCONT)
        link, (ours, theirs) = squatter.accept()[0], socket.socketpair()
        with link, ours, theirs:
            link.settimeout(10)
            assert MESSAGE.unpack(link.recv(64))[1] == 0, "the member proves nothing first"
            socket.send_fds(link, [MESSAGE.pack(1, 2)], [theirs.fileno()])
            theirs.close()
            assert link.recv(64) == b"" and ours.recv(64) == b""
    wait_for_members(family, [child])
