"""Tools that stand between a program and libc or the kernel work as they do without us."""

import re
import time
from pathlib import Path

import pytest

from support.places import library
from support.programs import SOURCES, program, shared_object
from support.waiting import wait_until

LOOP = "for i in $(seq 100); do touch f; chown 5 f; owner=$(stat -c %u f); done; echo $owner"


def under(launch, tool, script, order, **options):
    """The tool sets LD_PRELOAD for a shell, which adds ours for the script."""
    preloads = {"alone": "$LD_PRELOAD", "ours first": f"{library()}:$LD_PRELOAD",
                "ours last": f"$LD_PRELOAD:{library()}"}[order]
    return launch([*tool, "sh", "-c", f'LD_PRELOAD={preloads} exec sh -c "$0"', script],
                  {"PROFHTTP_PORT": 0}, preload=False, **options)


ORDERS = pytest.mark.parametrize("order", ["alone", "ours first", "ours last"])


@ORDERS
@pytest.mark.parametrize("fakeroot", ["fakeroot-sysv", "fakeroot-tcp"])
def test_a_script_under_fakeroot(launch, fakeroot, order):
    app = under(launch, [fakeroot], LOOP, order)
    assert (app.wait(), app.stdout()) == (0, "5\n"), app.stderr()
    assert app.stderr().splitlines() == app.log() and len(app.log()) == (order != "alone")


@ORDERS
def test_a_script_under_faketime_ends_well_and_profiles_have_the_real_time(launch, order):
    app = under(launch, ["faketime", "-f", "@2020-01-01 00:00:00 i1,0"],
                "date +%Y; read line; exec sleep 0", order)
    app.wait_for_output("2020\n")
    if order != "alone":
        app.wait_for_server()
        assert app.profile("/profile/heap").time_nanos / 1e9 == pytest.approx(time.time(), abs=100)
    assert app.wait() == 0, app.stderr()


@ORDERS
def test_programs_are_found_under_fakechroot(launch, order):
    (launch.workdir / "inside").write_text("#!/bin/sh\necho found\n")
    (launch.workdir / "inside").chmod(0o755)
    tool = ["env", "FAKECHROOT_EXCLUDE_PATH=/bin:/usr:/lib:/lib64:/proc:/dev", "fakechroot"]
    script = """exec perl -e 'chroot "." and exec "/inside"'"""
    app = under(launch, tool, script, order)
    assert (app.wait(), app.stdout()) == (0, "found\n"), app.stderr()


def beside(wrapper, order):
    preloads = {"alone": [wrapper], "ours first": [library(), wrapper],
                "ours last": [wrapper, library()]}[order]
    return {"LD_PRELOAD": " ".join(map(str, preloads))}


@ORDERS
def test_another_preload_gets_the_programs_calls(launch, order):
    app = launch([program("wrapped.c")], beside(shared_object("wrapper.c"), order),
                 preload=order != "alone")
    assert app.wait() == 0, app.stderr()
    assert app.stdout().split() == ["execv", "execvp", "execve", "execvpe", "execl", "execle",
                                    "execlp", "capset", "prctl", "prctl", "unshare", "setns"]


@pytest.mark.parametrize("enable", [0, 1])
@pytest.mark.parametrize("order", ["alone", "ours first", "ours last", "in the program"])
def test_a_function_that_is_built_on_its_relative_is_called_once(launch, order, enable):
    if order == "in the program":
        argv, env = [program("rewritten.c", "-DPROGRAM", "-DFUNCTIONS")], {}
    else:
        argv = [program("rewritten.c", "-DPROGRAM")]
        env = beside(shared_object("rewritten.c", "-DFUNCTIONS"), order)
    app = launch(argv, {**env, "PROFHTTP_ENABLE": enable}, preload=order != "alone", server=False)
    assert (app.wait(), app.stdout()) == (7, "-1 -1 -1\n"), app.stderr()


@pytest.mark.parametrize("count", [1, 29, 30, 31, 32, 33, 200])
@pytest.mark.parametrize("function", ["execl", "execle", "execlp"])
def test_every_word_of_a_list_arrives(launch, function, count):
    words = ["sh", "-c", 'echo "$WORD $0" "$@"', *map(str, range(count))][:max(count, 4)]
    script = f"""if True:
        import ctypes, sys
        env = (ctypes.c_char_p * 2)(b"WORD=given", None)
        words = [word.encode() for word in sys.argv[1:]]
        ctypes.CDLL(None).{function}(*words, None, env)"""
    path = "sh" if function == "execlp" else "/bin/sh"
    app = launch(["/usr/bin/python3", "-c", script, path, *words], {"WORD": "kept"})
    assert app.wait() == 0, app.stderr()
    assert app.stdout().split() == ["given" if function == "execle" else "kept", *words[3:]]


@ORDERS
def test_a_wrapper_may_wait_for_a_thread_that_also_drops_a_privilege(launch, order):
    argv = [program("two_droppers.c", "-rdynamic"), shared_object("two_droppers.c", "-DPLUGIN")]
    app = launch(argv, beside(shared_object("wrapper.c"), order), preload=order != "alone")
    app.wait_for_output("done\n")
    if order != "alone":
        app.get("/status").ok()
    assert app.wait() == 0, app.stderr()


def mid_call(launch, case, order, enable=1):
    env = beside(shared_object("mid_call.c", "-DPRELOAD"), order)
    env.update(PROFHTTP_ENABLE=enable, PROFHTTP_DUMPABLE=int(case == "filter-prctl"))
    return launch([program("mid_call.c", "-rdynamic"), case], env, preload=order != "alone",
                  server=False)


@pytest.mark.parametrize("order, enable", [("alone", 0), ("ours first", 0), ("ours first", 1)])
@pytest.mark.parametrize("case", ["filter", "filter-and-wait", "filter-busy", "filter-twice",
                                  "filter-prctl", "early-filter"])
def test_a_filter_that_kills_meets_no_call_of_ours(launch, case, order, enable):
    app = mid_call(launch, case, order, enable)
    assert (app.wait(), app.stdout()) == (0, "done\n"), app.stderr()


@pytest.mark.quiet
@pytest.mark.parametrize("order", ["alone", "ours first"])
def test_a_filter_does_not_wait_for_the_programs_own_slow_call(launch, order):
    app = mid_call(launch, "slow-call", order)
    assert (app.wait(), app.stdout()) == (0, "done\n"), app.stderr()


def test_our_thread_in_a_child_drops_what_its_parent_was_about_to(launch):
    app = mid_call(launch, "fork", "ours first")
    app.wait_for_output("\n")
    tasks = Path(f"/proc/{app.stdout().split()[1]}/task")
    wait_until(lambda: len(list(tasks.iterdir())) == 2, "our thread in the child")
    assert [re.search(r"NoNewPrivs:\s(.)", (task / "status").read_text())[1]
            for task in tasks.iterdir()] == ["1", "1"]
    assert app.wait() == 0, app.stderr()


@ORDERS
def test_an_allocator_function_that_the_loader_chooses(launch, order):
    argv = [program("portable.c", SOURCES / "wrapper.c", "-DALLOCATOR=2", "-fno-builtin")]
    app = launch(argv, beside(shared_object("wrapper.c", "-DINDIRECT", "-fno-builtin"), order),
                 preload=order != "alone", server=False)
    assert app.wait() == 7, app.stderr()


@pytest.mark.parametrize("functions", [1, 2, 3, 4])
@pytest.mark.parametrize("order", ["ours first", "ours last"])
@pytest.mark.parametrize("flags", [[], ["-no-pie", "-fno-pic"]], ids=["pie", "fixed"])
def test_a_wrapper_of_some_of_the_allocators_functions(launch, flags, order, functions):
    wrapper = shared_object("wrapper.c", f"-DALLOCATOR={functions}", "-fno-builtin")
    app = launch([program("lone.c", "-rdynamic", *flags)], beside(wrapper, order))
    assert app.profile("/profile/threads").total("main") == 1
    app.get("/profile/cpu?seconds=1&format=svg").ok()
    assert [app.ask(what) for what in ("keep", "load", "fork")] == ["done"] * 3
    assert app.wait() == 0, app.stderr()


@pytest.mark.parametrize("preload", [False, True])
def test_ltrace_passes_our_ticks_on_as_signals_of_its_own(launch, preload):
    app = launch(["ltrace", "-o", "trace", "seq", "-f", "%g", "3000"],
                 {"PROFHTTP_HISTORY_HZ": 100}, preload=preload, server=False)
    assert (app.wait(), app.stdout().split()[-1:]) == (0, ["3000"]), app.stderr()
    trace = (launch.workdir / "trace").read_text()
    assert "exited (status 0)" in trace and ("SIGPROF" in trace) == preload
