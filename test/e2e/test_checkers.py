"""Sanitizers and valgrind: we work beside one without a trace, or stand aside with one line."""

import pytest

from support.libcs import assert_runs_the_same
from support.programs import program
from support.tools import run

RECORDING = {"PROFHTTP_OUTPUT": "%p.pb.gz"}

# On a kernel with much address randomisation, older runtimes crash at times without this.
# Some containers refuse it.
SETARCH = ["setarch", "--addr-no-randomize"]
SAME_ADDRESSES = SETARCH if run([*SETARCH, "true"], check=False).returncode == 0 else []


def built_with(source, build):
    compiler, sanitizer, *flags = build.split()
    if "-shared-libsan" in flags:
        flags.append(f"-Wl,-rpath,{run(['clang', '-print-runtime-dir']).stdout.strip()}")
    return program(source, f"-fsanitize={sanitizer}", *flags, compiler=compiler)


@pytest.mark.parametrize("build, reason", [
    ("gcc thread", "ThreadSanitizer"),
    ("gcc thread -static-libtsan", "ThreadSanitizer"),
    ("clang thread", "ThreadSanitizer"),
    ("clang memory", "MemorySanitizer"),
    ("gcc address -static-libasan", "static runtime"),
])
def test_we_stand_aside_for_a_sanitizer(launch, build, reason):
    argv = [built_with("portable.c", build)]
    assert assert_runs_the_same(launch, argv, reason, RECORDING, SAME_ADDRESSES).wait() == 7


@pytest.mark.parametrize("children", ["no", "yes"])
def test_we_stand_aside_for_valgrind(launch, children):
    argv = ["valgrind", "--quiet", "--error-exitcode=99", "--leak-check=full",
            f"--trace-children={children}", program("portable.c")]
    assert assert_runs_the_same(launch, argv, "valgrind", RECORDING).wait() == 7


@pytest.mark.parametrize("state", ["idle", "asked", "recording"])
@pytest.mark.parametrize("build", [
    "gcc address", "gcc leak", "gcc undefined", "gcc undefined -static-libubsan",
    "clang address", "clang address -shared-libsan", "clang leak", "clang undefined"])
def test_a_sanitizer_reports_nothing_of_ours(launch, build, state):
    app = launch([built_with("checked.c", build)], RECORDING if state == "recording" else {},
                 wrapper=SAME_ADDRESSES)
    app.wait_for_output("ready")
    if state == "asked":
        assert app.profile("/profile/threads").total("main")
    assert (app.wait(), app.stdout()) == (0, "ready\nchild 0\n")
    assert app.stderr().splitlines() == app.log()


@pytest.mark.parametrize("build", ["gcc address", "gcc leak", "clang address", "clang leak"])
def test_a_child_inherits_no_lock_of_a_sanitizers_from_our_threads(launch, build):
    app = launch([built_with("lone.c", build)], wrapper=SAME_ADDRESSES)
    work = ["load", "fork", "fork", "fork"]
    app.send("\n".join(work))
    while app.stdout().count("done") < len(work):
        app.get("/profile/threads?format=svg").ok()
    assert app.ask("load") == "done"
    assert app.wait() == 0 and app.stderr().splitlines() == app.log(), app.stderr()


@pytest.mark.parametrize("build", ["gcc address", "clang leak"])
def test_the_programs_own_leak_is_still_reported(launch, build):
    app = launch([built_with("checked.c", build), "leak"], wrapper=SAME_ADDRESSES)
    assert app.profile("/profile/threads").total()
    assert app.wait() != 0
    assert "SUMMARY" in app.stderr() and ": 1234 byte(s) leaked in 1 alloc" in app.stderr()
