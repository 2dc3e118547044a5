"""The built-in jemalloc starts only when it is needed, and nothing shows that."""

import os

import pytest

from support.programs import program


@pytest.mark.parametrize("env", [{}, {"PROFHTTP_HEAP_SAMPLE_BYTES": 64}], ids=["usual", "dense"])
@pytest.mark.parametrize("case", ["blocks", "stack", "limit", "keys"])
def test_the_first_blocks_are_like_any_other(launch, case, env):
    for preload in False, True:
        app = launch([program("young.c"), case], env, preload=preload, server=False)
        assert (app.wait(), app.stdout()) == (0, "done\n")


def test_the_first_blocks_are_in_the_profile(launch):
    app = launch([program("young.c"), "keeps"], {"PROFHTTP_HEAP_SAMPLE_BYTES": 256})
    app.wait_for_output("ready")
    assert app.profile("/profile/heap").total("keeps_a_little") == pytest.approx(102400, rel=0.15)


def test_the_first_blocks_stay_in_the_totals_once_it_has_started(launch):
    app = launch([program("young.c"), "keeps"])
    app.wait_for_output("ready")
    assert 102400 <= app.status()["heap_allocated_bytes"] < 2 * 102400


def test_a_request_can_start_it_while_the_program_forks(launch):
    for _ in range(10):
        app = launch([program("young.c"), "forks"])
        app.get("/?action=dump_stats").ok()
        assert (app.wait(), app.stdout()) == (0, "done\n")


def test_it_starts_as_it_would_have_at_first(launch):
    app = launch([program("young.c"), "prepares"])
    app.wait_for_output("ready")
    statistics = app.get("/?action=dump_stats").ok().text
    assert f"opt.narenas: {len(os.sched_getaffinity(0))}\n" in statistics
    assert app.wait() == 0 and app.stderr().splitlines() == app.log()


def test_a_short_command_never_starts_it(launch, workdir):
    def starts(*argv):
        tracer = ["strace", "-fo", workdir / "calls", "-e", "trace=open,openat"]
        assert launch(argv, {"PROFHTTP_PORT": "off"}, wrapper=tracer, server=False).wait() == 0
        return "overcommit_memory" in (workdir / "calls").read_text()

    assert not starts("date") and starts(program("young.c"), "blocks")
