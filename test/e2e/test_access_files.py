"""No request reaches a file of its choosing, and no file of ours is written through a link."""

import contextlib
import ctypes
import os
import shutil

import pytest

from support.programs import program

IN_OPEN = 0x20


@contextlib.contextmanager
def never_opened(path):
    libc = ctypes.CDLL(None)
    with open(libc.inotify_init1(os.O_NONBLOCK), "rb", buffering=0) as events:
        assert libc.inotify_add_watch(events.fileno(), bytes(path), IN_OPEN) >= 0
        yield
        assert events.read(4096) is None, f"{path} was opened"


@pytest.fixture
def precious(workdir):
    """A file that the program may read and write, and that must stay as it is."""
    path = workdir / "precious.txt"
    path.write_text("precious")
    path.chmod(0o666)
    with never_opened(path):
        yield path
    assert path.read_text() == "precious"


def test_no_file_is_served(heap_app, precious):
    for path in ["/precious.txt", "/static/precious.txt", "/static/../precious.txt",
                 "/static/%2e%2e/precious.txt", "/static/..%2fprecious.txt", str(precious),
                 f"/static/{precious}", f"/static/../../../..{precious}"]:
        assert heap_app.get(path).status in (400, 404)
        assert heap_app.request("PUT", path, "spoiled").status in (400, 404, 405)


@pytest.mark.parametrize("path", [
    "/profile/cpu?seconds=1&symbolize=0", "/profile/cpu?seconds=1&format=legacy",
    "/profile/heap?format=jemalloc",
])
def test_an_upload_cannot_make_us_open_a_file(launch, heap_app, workdir, path):
    stranger = workdir / "stranger"
    shutil.copy(program("burn.c"), stranger)
    other = launch([stranger, "light"], {"PROFHTTP_HEAP_SAMPLE_BYTES": 1})
    other.wait_for_output("ready")
    upload = other.get(path).ok().body
    other.kill()

    with never_opened(stranger):
        profile = heap_app.post("/convert", upload).profile()
    assert str(stranger) in {mapping.file for mapping in profile.mappings}
    assert not {"main", "burn_sixty"} & profile.names()


def test_stop_does_not_follow_a_link(busy_app, workdir, precious):
    (workdir / "perftools.out").symlink_to(precious)
    busy_app.get("/profiler/start").ok()
    assert busy_app.get("/profiler/stop").file_name() == "perftools.out"


@pytest.mark.parametrize("setting", ["PROFHTTP_ADDRESS_FILE", "PROFHTTP_OUTPUT"])
def test_a_named_file_is_not_written_through_a_link(launch, workdir, precious, setting):
    link = workdir / "planted.folded"
    link.symlink_to(precious)
    app = launch([program("heap.c")], {setting: link}, server=False)
    app.ask("storm 1")
    assert app.wait() == 0
