"""The program never sees a tick, and its children inherit its own signal masks and actions."""

import struct

import pytest

from support import libcs, pprof
from support.places import library
from support.pprof import CUT
from support.process import LOG_PREFIX
from support.programs import program

WAYS_TO_BLOCK = ["by-name", "with-all", "old-calls", "system-call", "long-jump", "contexts",
                 "every-bit", "handler", "thread-attribute"]
OTHER_HABITS = ["reset-past-libc", "own-sigprof-waits", "full-alternate-stack",
                "setuid-among-threads", "no-room-for-signals", "own-sigstkflt",
                "handlers-keep-sigprof-out", "bad-mask", "own-sampler-thread",
                "one-thread-takes-sigprof", "stale-alternate-stack"]


def outcome(app):
    return app.wait(), app.stdout(), [line for line in app.stderr().splitlines()
                                      if LOG_PREFIX not in line]


def same_in_every_mode(launch, argv, env=None):
    """Runs the program alone, idle and recording. Returns what it prints."""
    env = env or {}
    alone, *others = apps = [
        launch(argv, preload=False),
        launch(argv, env),
        launch(argv, {**env, "PROFHTTP_OUTPUT": "%p.pb.gz"}),
        # Above the kernel's tick, perf events do the sampling where the system allows them.
        launch(argv, {**env, "PROFHTTP_OUTPUT": "fast-%p.pb.gz", "PROFHTTP_INTERVAL": 500})]
    for app in apps:
        app.send("go")
    expected = outcome(alone)
    assert expected[0] == 0, "the program fails without the library"
    assert [outcome(app) for app in others] == [expected] * len(others)
    return expected[1]


@pytest.mark.parametrize("way", WAYS_TO_BLOCK)
def test_blocked_signals_show_no_tick_and_hide_no_work(launch, workdir, way):
    same_in_every_mode(launch, [program("awkward/masks.c"), way])
    (path,) = workdir.glob("fast-*.pb.gz")
    profile = pprof.parse(path.read_bytes())
    # It works five times for 25 ms. The rest of the profile lasts until its input is closed.
    assert profile.total("work_while_blocked") > 0.75 * 125e6


@pytest.mark.parametrize("habit", OTHER_HABITS)
def test_no_harm(launch, habit):
    same_in_every_mode(launch, [program("awkward/masks.c"), habit])


@pytest.mark.parametrize("habit, flags", [("signalled-once", []), ("restart-gprof", ["-pg"])])
def test_the_history_goes_on_after_the_programs_own_use_of_sigprof(launch, habit, flags):
    app = launch([program("awkward/masks.c", "-fno-omit-frame-pointer", *flags), habit])
    app.ask("go")
    assert app.profile("/profile/cpu?last=1m").total("burn_unnoticed") > 0.3e9


@pytest.mark.parametrize("habit, caller", [("critical-sections", "main"),
                                           ("timer-callbacks", "notified"),
                                           ("queue-callbacks", "notified")])
def test_work_behind_a_mask_or_in_a_callback_has_its_stacks(launch, workdir, habit, caller):
    same_in_every_mode(launch, [program("awkward/masks.c"), habit])
    (path,) = workdir.glob("[0-9]*.pb.gz")
    profile = pprof.parse(path.read_bytes())
    # The program works for 0.4 s.
    assert profile.total("work_while_blocked") > 0.25e9
    for sample in profile.samples:
        if "work_while_blocked" in sample.stack:
            assert caller in sample.stack and CUT not in sample.stack


def test_timers_work_on_the_oldest_glibc_that_we_profile(launch, conda):
    """glibc has two versions of timer_create(), and its dlsym() has changed its choice."""
    build = libcs.glibc(conda, "2.34").build("awkward/masks.c", "-pthread")
    same_in_every_mode(launch, [build, "timer-callbacks"])


def test_a_debugger_does_not_stop_for_samples(launch, workdir):
    app = launch(["gdb", "-batch", "-nx", "-ex", "set startup-with-shell off",
                  "-ex", f"set environment LD_PRELOAD={library()}",
                  "-ex", "set environment PROFHTTP_OUTPUT=debugged.pb.gz", "-ex", "run",
                  "--args", program("awkward/masks.c"), "critical-sections"], preload=False)
    app.send("go")
    assert app.wait() == 0
    assert "exited normally" in app.stdout()
    assert pprof.parse((workdir / "debugged.pb.gz").read_bytes()).total("work_while_blocked")


def test_gprof_gets_its_own_ticks_and_none_of_ours(launch, workdir):
    app = launch([program("awkward/signals.c", "-pg", "-fno-omit-frame-pointer"), "burn"],
                 {"PROFHTTP_OUTPUT": "ours.pb.gz", "PROFHTTP_INTERVAL": 500})
    app.send("go")
    assert app.wait() == 0
    histogram = (workdir / "gmon.out").read_bytes()
    (buckets,) = struct.unpack_from("I", histogram, 37)
    # Half a second has 50 ticks of gprof's, and at least 125 of ours.
    assert 10 < sum(struct.unpack_from(f"{buckets}H", histogram, 61)) < 110
    assert pprof.parse((workdir / "ours.pb.gz").read_bytes()).total() > 0.3e9


@pytest.mark.parametrize("state", ["defaults", "ignore-and-block", "block-all"])
def test_children_inherit_the_programs_own_signals(launch, state):
    printed = same_in_every_mode(launch, [program("awkward/inheritance.c"), state],
                                 {"PROFHTTP_SIGNAL": "USR2"})
    assert printed.count("SigIgn") == 9
