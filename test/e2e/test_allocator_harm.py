"""The allocator in a signal handler's fork, under seccomp, and when it is the program's own."""

import contextlib
import itertools

import pytest

from support.programs import program, shared_object
from support.waiting import wait_until

STATES = {"idle": {}, "recording": {"PROFHTTP_OUTPUT": "%p.pb.gz"}}
FORK_CASES = ["child-exits", "child-goes-on", "among-large-blocks"]


@pytest.mark.parametrize("state, heap", [("alone", 1), ("idle", 1), ("asked", 1), ("recording", 1),
                                         ("objects", 1), ("idle", 0), ("asked", 0), ("objects", 0)])
@pytest.mark.parametrize("case", FORK_CASES)
def test_a_signal_handler_may_fork_inside_malloc(launch, case, state, heap):
    env = {"PROFHTTP_HEAP": heap, "PLUGIN": shared_object("fork_handlers_plugin.c"),
           "PROFHTTP_OUTPUT": "out.pb.gz" if state in ("recording", "objects") else None}
    if state == "objects":
        env.update(PROFHTTP_MODE="object", PROFHTTP_INTERVAL=1)
    app = launch([program("malloc_interrupted.c"), case], env, preload=state != "alone")
    app.wait_for_output("ready")
    paths = itertools.cycle(["/metrics", "/?action=dump_jeheap"])

    def has_ended():
        if state == "asked":
            with contextlib.suppress(Exception):  # It may end in the middle of an answer.
                app.get(next(paths), timeout=5)
        return not app.running()

    if state == "asked":
        app.get("/heap" if heap else "/status").ok()
    app.send("")
    wait_until(has_ended, "the program's end", 100)
    assert (app.wait(), app.stdout()) == (0, "ready\ndone\n")


@pytest.mark.parametrize("env", STATES.values(), ids=STATES)
def test_under_a_filter_it_makes_only_the_calls_of_glibcs_malloc(launch, env):
    for preload in False, True:
        app = launch([program("malloc_confined.c", "-lseccomp")], env, preload=preload,
                     server=False)
        assert (app.wait(), app.stdout()) == (0, "done\n")


@pytest.mark.parametrize("flags, conf", [([], "prof:true"), (['-DOPTIONS="prof:true"'], None)],
                         ids=["environment", "variable"])
def test_a_programs_own_heap_profiling_stays_on(launch, workdir, flags, conf):
    argv = [program("own_heap_profile.c", *flags, "-ljemalloc")]
    env = {"MALLOC_CONF": conf, "PROFHTTP_HEAP": "inactive", "PROFHTTP_HEAP_SAMPLE_BYTES": 4096}
    alone = launch(argv, env, preload=False).ask("")
    assert alone == "active 1, shift 19, dumped 1"

    app = launch(argv, env)
    app.get("/profiler/start?guard=1").ok()
    assert app.ask("") == alone
    assert "t*: 1: 67108864 " in (workdir / "own.heap").read_text()
    assert app.profile("/heap").total("main") == pytest.approx(64 << 20, rel=0.05)


@pytest.mark.parametrize("conf", ["abort_conf:true", "prof:true"])
@pytest.mark.parametrize("version", ["5.2.0", "5.2.1"])
def test_an_old_jemalloc_is_left_as_it_is(launch, conda, version, conf):
    folder = conda.public(f"jemalloc={version}") / "lib"
    argv = [program("own_heap_profile.c", "-ljemalloc")]
    env = {"MALLOC_CONF": conf, "LD_LIBRARY_PATH": folder}
    alone, app = launch(argv, env, preload=False), launch(argv, env)
    assert app.profile("/heap").check().default_type == "inuse_space"
    assert app.ask("") == alone.ask("")
    assert [line for line in app.stderr().splitlines() if line not in app.log()] == \
        alone.stderr().splitlines()
