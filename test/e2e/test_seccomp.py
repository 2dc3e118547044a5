"""A seccomp filter is judged by a list of the library's system calls, which must be complete."""

import os
import re
import signal

import pytest

from support.places import ROOT
from support.programs import program, shared_object
from support.trees import grow
from support.waiting import wait_until
from test_every_route import CHECKS, MIB

# These are never made under a filter, but for unshare, which is made only where close_range fails.
UNLISTED = {"perf_event_open", "pidfd_open", "pidfd_getfd", "pwritev2", "unshare",
            "io_uring_setup", "io_uring_enter"}
# Made as jemalloc starts, which it does before a program's filter is installed.
JEMALLOC_START = {"open"}
# Made by the loader before a program can install a filter, or by any program.
START_AND_EXIT = {"execve", "arch_prctl", "set_tid_address", "exit_group"}


def listed_calls():
    source = (ROOT / "src/preload/interpose/seccomp.c").read_text()
    return set(re.findall(r"CALL\((\w+)\)", source))


class Tracer:
    """Starts a program under strace, and afterwards tells which calls were the library's."""

    def __init__(self, launch):
        self.launch = launch
        self.log = launch.workdir / "calls"

    def __call__(self, argv, env=None, **options):
        app = self.launch(argv, env, **options, wrapper=[
            "strace", "--daemonize", "-fqqYo", self.log, "-e", "signal=none", "-e", "verbose=none"])
        app.argv = [str(word) for word in argv]
        return app

    def calls(self):
        """Pairs of a thread's name and a call."""
        text = self.log.read_text(errors="replace")
        return set(re.findall(r"^\d+<(.*?)> +(\w+)\(", text, re.MULTILINE))

    def assert_all_listed(self, programs_own=""):
        """`programs_own` are excused, but not on the library's threads."""
        excused = START_AND_EXIT | set(programs_own.split())
        calls = self.calls()
        assert any(thread.startswith("profhttp") for thread, _ in calls)
        ours = {call for thread, call in calls
                if thread.startswith("profhttp") or call not in excused}
        assert ours - listed_calls() - UNLISTED - JEMALLOC_START == set()


@pytest.fixture
def trace(launch):
    return Tracer(launch)


@pytest.mark.quick
def test_the_calls_that_the_source_names_are_listed():
    """Some are made too rarely for a trace to show them."""
    # notice.c runs only where the library stands aside, and so judges no filter.
    sources = [path for folder in ("base", "preload", "core")
               for path in (ROOT / "src" / folder).rglob("*.[ch]") if path.name != "notice.c"]
    named = {call for path in sources
             for call in re.findall(r"sys_?call\(SYS_(\w+)", path.read_text())}
    assert "futex" in named and named - listed_calls() - UNLISTED - JEMALLOC_START == set()


@pytest.mark.parametrize("kind", ["app", "busy"])
def test_the_calls_of_every_route_are_listed(trace, kind):
    if kind == "app":
        app = trace([program("heap.c")])
        app.ask(f"keep a 2 {32 * MIB}")
    else:
        app = trace([program("burn.c"), "shares"])
    # These two leave a capture running, or heap sampling off.
    for path in sorted(CHECKS, key=lambda path: path in ("/profiler/start", "/mode")):
        wanted, check = CHECKS[path]
        if wanted == kind:
            check(app, path)
    if kind == "app":
        assert app.wait() == 0
    trace.assert_all_listed()


@pytest.mark.parametrize("mode", ["cpu", "wall", "object"])
def test_the_calls_of_a_recording_are_listed(trace, workdir, mode):
    env = {"PROFHTTP_OUTPUT": "out.html", "PROFHTTP_MODE": mode}
    assert trace([program("job.c"), "0.05", "40"], env, server=False).wait() == 0
    assert (workdir / "out.html").exists()
    trace.assert_all_listed()


def test_the_calls_of_a_capture_by_signal_are_listed(trace):
    app = trace([program("heap.c")], {"PROFHTTP_SIGNAL": "USR2", "PROFHTTP_LOG": "debug"})
    for event in "starting", "stopping":
        os.kill(app.pid, signal.SIGUSR2)
        wait_until(lambda: f'"{event}"' in app.stderr(), event)
    assert app.wait() == 0
    trace.assert_all_listed()


def test_the_calls_of_a_tree_are_listed(trace):
    family = trace([program("family.c")])
    for pid in grow(family, "fork busy"), grow(family, "spawn idle"), "all":
        family.get(f"/profile/heap?pid={pid}").ok()
    family.get("/profile/cpu?seconds=1&pid=all").ok()
    family.ask("exec")
    family.send("exit")
    family.wait()
    trace.assert_all_listed("pause")


@pytest.mark.parametrize("env", [{}, {"PROFHTTP_OUTPUT": "%p.pb.gz"}], ids=["idle", "recording"])
@pytest.mark.parametrize("rule", ["kill getuid", "kill-all-threads getrusage", "kill munlock",
                                  "fail rt_sigreturn", "fail exit", "fail futex", "fail rseq",
                                  "notify socket", "only-its-own"])
def test_the_library_stops_for_a_filter_that_would_harm_the_program(launch, rule, env):
    argv = [program("filters.c", "-lseccomp"), *rule.split()]
    for preload in False, True:
        app = launch(argv, {"PROFHTTP_SIGNAL": "USR2", **env}, preload=preload, server=False)
        app.wait_for_output("ready")
        wait_until(lambda: not app.own_threads(), "the library's threads to be gone")
        os.kill(app.pid, signal.SIGUSR2)
        os.kill(app.pid, signal.SIGPROF)
        app.send("")
        assert (app.wait(), app.stdout()) == (0, "ready\ndone\n")
    assert sum("seccomp filter" in line for line in app.log()) == 1


@pytest.mark.parametrize("env", [{}, {"PROFHTTP_OUTPUT": "%p.pb.gz"}], ids=["idle", "recording"])
def test_a_filter_from_an_earlier_constructor_keeps_the_library_from_starting(launch, env):
    early = shared_object("early_filter.c", "-lseccomp")
    argv = [program("filters.c", "-lseccomp", "-Wl,--no-as-needed", early), "kill", "reboot"]
    app = launch(argv, env, server=False)
    app.send("")
    assert (app.wait(), app.stdout()) == (0, "child\nready\ndone\n")
    [line] = app.log()
    assert "seccomp filter" in line


@pytest.mark.parametrize("rule, env", [
    ("kill open", {"PROFHTTP_PORT": "off"}), ("kill open", {}), ("no-counter", {})])
def test_a_small_program_that_confines_itself_can_still_grow(launch, rule, env):
    argv = [program("filters.c", "-lseccomp"), *rule.split()]
    for preload in False, True:
        app = launch(argv, {"ALLOCATE": 1, **env}, preload=preload, server=False)
        app.send("")
        assert (app.wait(), app.stdout()) == (0, "ready\ndone\n")
