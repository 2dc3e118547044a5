"""Under a limit on processes, a program gets as many children and threads as it does without us."""

import os

import pytest

from support import pprof
from support.programs import program
from support.waiting import wait_until

LIMIT = 40
# The kernel counts a user's processes apart in each user namespace.
LIMITED = ["unshare", "--map-current-user", "prlimit", f"--nproc={LIMIT}"]
WAYS = ["fork", "exec", "vfork", "spawn", "thread"]


def start(launch, how, count, **options):
    return launch([program("crowded.c"), how, count], wrapper=LIMITED, **options)


def complaints(app):
    return [line for line in app.log() if "http://" not in line]


@pytest.mark.parametrize("after_a_request", [False, True])
@pytest.mark.parametrize("how", WAYS)
def test_the_program_gets_all_that_the_limit_allows(launch, how, after_a_request):
    alone = start(launch, how, 100, preload=False)
    app = start(launch, how, 100)
    if after_a_request:
        app.get("/status").ok()
    assert app.ask("") == alone.ask("") == str(LIMIT - 1)
    [line] = complaints(app)
    assert "give way" in line
    assert app.wait() == 0


def test_the_server_stays_if_the_children_make_enough_room(launch):
    app = start(launch, "fork", 25)
    assert app.ask("") == "25"
    assert app.status()["pid"] == app.pid
    assert app.wait() == 0
    [line] = complaints(app)
    assert "give way" in line


def test_children_give_way_before_the_limit_is_reached(launch):
    app = start(launch, "spawn", 16)
    assert app.ask("") == "16"
    children = app.proc(f"task/{app.pid}/children").read_text().split()
    wait_until(lambda: all(len(os.listdir(f"/proc/{pid}/task")) == 1 for pid in children),
               "our threads in the children to end")


def test_nothing_gives_way_while_there_is_room(launch):
    app = start(launch, "fork", 10)
    assert app.ask("") == "10"
    assert complaints(app) == []


def test_a_recording_outlasts_the_shortage(launch, workdir):
    output = workdir / "recording.pb.gz"
    app = start(launch, "thread", LIMIT - 2, env={"PROFHTTP_OUTPUT": output})
    assert app.ask("") == str(LIMIT - 2)
    assert app.wait() == 0
    assert pprof.parse(output.read_bytes()).total("main") > 0
