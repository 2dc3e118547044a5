"""We never make the program wait for a lock whose holder is gone, or is waiting for it."""

import signal

import pytest

from support.places import library
from support.programs import program, shared_object


@pytest.mark.parametrize("heap, way", [
    ("new", "syscall"), ("busy", "clone3"), ("busy", "clone"), ("new", "_Fork")])
def test_a_child_made_without_fork_inherits_no_lock_of_our_threads(launch, heap, way):
    command = [program("raw_clone.c", "-rdynamic"), heap, way]
    alone = launch(command, preload=False)
    assert (alone.wait(), alone.stdout()) == (0, "ready\n1\n")
    app = launch(command)
    app.wait_for_output("ready")
    app.get("/?action=dump_stats").ok()
    assert app.wait() == 0, app.stderr()
    assert int(app.stdout().split()[1]) > 1


@pytest.mark.parametrize("source, behaviour", [
    *(("copies.c", name) for name in [
        "signal-after-clone", "signal-after-fork", "tiny-stack", "early-thread"]),
    *(("confined_copies.c", name) for name in [
        "signal-in-sandbox", "second-filter", "confine-copies", "small-stack-filter",
        "confined-vfork"])])
def test_a_copy_behaves_as_without_us(launch, source, behaviour):
    command = [program(source, "-Wl,-z,now"), behaviour]  # lazy binding takes a page of stack
    alone, app = (launch(command, preload=way) for way in (False, True))
    app.get("/profile/heap").ok()  # our threads now allocate, so a copy takes jemalloc's locks
    for each in alone, app:
        each.send("")
        assert (each.wait(30), each.stdout()) == (0, "the mask: 200\n")


@pytest.mark.parametrize("env", [
    {}, {"PROFHTTP_HEAP": 0}, {"PROFHTTP_ALLOCATOR": "keep"}, {"LD_PRELOAD": "libjemalloc.so.2"}],
    ids=["idle", "no-heap", "glibc", "shared-jemalloc"])
@pytest.mark.parametrize("behaviour", ["signal-after-fork", "stop-the-world", "stop-early-world"])
def test_handlers_and_forks_get_along_under_any_allocator(launch, env, behaviour):
    preloads = f"{library()} {env.get('LD_PRELOAD', '')}"
    app = launch([program("copies.c"), behaviour], {**env, "LD_PRELOAD": preloads})
    app.send("")
    assert (app.wait(30), app.stdout()) == (0, "the mask: 200\n")


@pytest.mark.parametrize("is_asked", [False, True])
@pytest.mark.parametrize("behaviour, expected", [
    ("die", (-signal.SIGTERM, "")), ("jump", (0, "the mask: 200\n"))])
def test_a_signal_during_a_copy_acts_as_without_us(launch, behaviour, expected, is_asked):
    command, signaller = [program("copies.c"), behaviour], shared_object("copies.c", "-DSIGNALLER")
    alone = launch(command, {"LD_PRELOAD": signaller}, preload=False)
    app = launch(command, {"LD_PRELOAD": f"{library()} {signaller}"})
    if is_asked:
        app.get("/profile/heap").ok()
    for each in alone, app:
        each.send("")
        assert (each.wait(30), each.stdout()) == expected


def test_a_copy_with_the_pid_of_its_parent_does_not_wait_for_our_threads(launch):
    own_pids = ["unshare", "--map-root-user", "--pid", "--fork", "--mount-proc"]
    for preload in False, True:
        app = launch([program("confined_copies.c"), "same-pid"], preload=preload, wrapper=own_pids)
        app.send("")
        assert (app.wait(60), app.stdout()) == (0, "the mask: 200\n")
        assert len(app.log()) == preload, app.stderr()


def test_switched_off_we_call_no_library_that_is_not_ready(launch):
    preloads = f"{shared_object('copies.c', '-DINTERPOSER')} {library()}"
    app = launch(["env", f"LD_PRELOAD={preloads}", "true"], {"PROFHTTP_ENABLE": 0}, preload=False)
    assert app.wait() == 0, app.stderr()


@pytest.mark.parametrize("place", ["beside", "in-child", "in-sandbox"])
@pytest.mark.parametrize("env", [{}, {"PROFHTTP_ENABLE": 0}], ids=["on", "off"])
def test_the_list_of_objects_is_needed_no_more_than_without_us(launch, env, place):
    command = [program("stuck_loader.c", "-lseccomp"), place]
    for preload in False, True:
        app = launch(command, env, preload=preload, server=False)
        assert (app.wait(20), app.stdout()) == (0, "closed\nregistered\n")
