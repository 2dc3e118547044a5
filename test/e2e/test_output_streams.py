"""Paths that name devices, pipes, sockets and descriptors; limits on files; a full stderr."""

import contextlib
import fcntl
import os
import socket
import stat
import sys

import pytest

from support import pprof
from support.places import IS_ROOT
from support.programs import program
from support.waiting import wait_until

SETTINGS = ["PROFHTTP_OUTPUT", "PROFHTTP_ADDRESS_FILE"]


def run(launch, env, argv=("true",), **options):
    app = launch(argv, env, server=False, root=True, **options)
    assert app.wait(30) == 0
    return app


def complaints(app):
    return [line for line in app.log() if "cannot write" in line]


def make_node(path, kind):
    if kind == "socket":
        with socket.socket(socket.AF_UNIX) as listener:
            listener.bind(str(path))
    elif kind == "fifo":
        os.mkfifo(path)
    elif IS_ROOT:
        os.mknod(path, stat.S_IFCHR | 0o666, os.makedev(1, {"null": 3, "full": 7}[kind]))
    else:
        pytest.skip("only root can make a device node")


def fill(fd):
    with contextlib.suppress(BlockingIOError):
        while True:
            os.write(fd, b"x" * 4096)


@pytest.mark.parametrize("setting", SETTINGS)
@pytest.mark.parametrize("linked", [False, True])
@pytest.mark.parametrize("kind", ["null", "full", "fifo", "socket"])
def test_a_node_is_never_replaced(launch, workdir, setting, linked, kind):
    node = path = workdir / "node"
    make_node(node, kind)
    if linked:
        path = workdir / "link"
        path.symlink_to("node")
    before = node.lstat().st_ino, path.lstat().st_ino
    app = run(launch, {setting: path})
    assert (node.lstat().st_ino, path.lstat().st_ino) == before
    devices_work = not os.statvfs(workdir).f_flag & os.ST_NODEV
    assert len(complaints(app)) == (0 if kind == "null" and devices_work else 1)


@pytest.mark.parametrize("is_full", [False, True])
def test_a_pipe_gets_the_profile_if_it_has_room(launch, workdir, is_full):
    os.mkfifo(workdir / "pipe")
    with open(workdir / "pipe", "r+b", buffering=0) as pipe:
        os.set_blocking(pipe.fileno(), False)
        if is_full:
            fill(pipe.fileno())
        app = run(launch, {"PROFHTTP_OUTPUT": workdir / "pipe"}, ["env", "true"])
        assert len(complaints(app)) == is_full
        if not is_full:
            data = pipe.read(65536)
            assert data.count(b"\x1f\x8b\x08") == 1
            pprof.parse(data)


def test_a_descriptor_is_the_programs(launch, workdir):
    (workdir / "link").symlink_to("/dev/fd/7")
    run(launch, {"PROFHTTP_OUTPUT": workdir / "link"},
        wrapper=["sh", "-c", 'exec "$@" 7>profile', "sh"])
    pprof.parse((workdir / "profile").read_bytes())
    assert (workdir / "link").is_symlink()


def test_a_descriptor_that_the_program_reused_is_left_alone(launch, workdir):
    script = "import os; os.dup2(os.open('data', os.O_WRONLY | os.O_CREAT), 7)"
    app = run(launch, {"PROFHTTP_OUTPUT": "/dev/fd/7"}, [sys.executable, "-c", script],
              wrapper=["sh", "-c", 'exec "$@" 7>profile', "sh"])
    assert (workdir / "data").read_bytes() == b""
    assert len(complaints(app)) == 1


@pytest.mark.parametrize("setting", SETTINGS)
def test_a_limit_on_file_size_kills_nobody_and_leaves_nothing(launch, workdir, setting):
    run(launch, {setting: workdir / "file"}, wrapper=["prlimit", "--fsize=5"])
    assert list(workdir.iterdir()) == []


def test_a_full_stderr_holds_nobody_up(launch, workdir):
    os.mkfifo(workdir / "pipe")
    script = """if True:
        import fcntl, os, sys
        for line in sys.stdin:
            os.fork() or os._exit(0)
            os.wait()
            print(fcntl.fcntl(2, fcntl.F_GETFL) & os.O_NONBLOCK, flush=True)"""
    with open(workdir / "pipe", "r+b", buffering=0) as pipe:
        fcntl.fcntl(pipe, fcntl.F_SETFL, os.O_NONBLOCK)
        fill(pipe.fileno())
        app = launch([sys.executable, "-c", script], {"PROFHTTP_LOG": "debug"}, root=True,
                     wrapper=["sh", "-c", 'exec "$@" 2>pipe', "sh"])
        for _ in range(30):
            app.get("/mode").ok()
        assert app.ask("fork") == "0"

        pipe.read(1 << 20)
        app.get("/mode").ok()
        wait_until(lambda: b"request answered" in (pipe.read(65536) or b""), "a line")
        fill(pipe.fileno())
        app.get("/mode").ok()
        assert app.wait(30) == 0


def test_an_address_file_that_cannot_be_written_names_the_cause(launch, workdir):
    make_node(workdir / "pipe", "fifo")
    [line] = complaints(run(launch, {"PROFHTTP_ADDRESS_FILE": workdir / "pipe"}))
    assert "nothing reads the pipe" in line


def test_a_stopped_profile_that_cannot_be_saved_is_still_sent(launch, workdir):
    (workdir / "perftools.out").mkdir()
    app = launch([program("spikes.c")])
    app.get("/profiler/start").ok()
    app.profile("/profiler/stop?format=pprof")
    assert app.wait() == 0
    assert any("cannot save perftools.out" in line for line in app.log())
