"""Code that a JIT compiler generates, with the unwind data that it registers."""

import shutil

import pytest

from support.pprof import CUT
from support.programs import program, shared_object
from support.tools import run


def host(rounds, way, *libraries):
    return [program("unwind/jit_host.c"), rounds, way, *(libraries or [jit()])]


def jit(*flags):
    return shared_object("unwind/jit.cc", *flags)


@pytest.mark.parametrize("way", ["section", "single"])
def test_stacks_pass_through_it(launch, way):
    app = launch(host(10**6, way))
    app.wait_for_output("ready")
    profile = app.profile_of_cpu_time(0.5, hz=250)
    callers = {tuple(s.stack[s.stack.index("jit_spin") + 3:][:2])
               for s in profile.samples if "jit_spin" in s.stack}
    assert callers == {("jit_run", "main")}, profile


def test_unwind_data_that_cannot_be_read_only_cuts_the_stack(launch):
    app = launch(host(10**6, "careless"))
    app.wait_for_output("ready")
    profile = app.profile_of_cpu_time(0.5, hz=250)
    assert profile.total(lambda s: "jit_spin" in s.stack and s.stack[-1] == CUT)
    assert profile.total(lambda s: "jit_spin" in s.stack and "main" in s.stack)


@pytest.mark.parametrize("env", [{}, {"PROFHTTP_ENABLE": 0}], ids=["on", "off"])
def test_each_library_keeps_its_own_unwinder(launch, workdir, env):
    """Exceptions pass only if the data went to the unwinder that throws them."""
    private = workdir / "libgcc_p.so.1"
    shutil.copy(run(["gcc", "-print-file-name=libgcc_s.so.1"]).stdout.strip(), private)
    private.write_bytes(private.read_bytes().replace(b"libgcc_s.so.1", b"libgcc_p.so.1"))
    second = workdir / "libsecond.so"
    second.write_bytes(jit("-static-libstdc++", "-Wl,-rpath,$ORIGIN").read_bytes().replace(
        b"libgcc_s.so.1", b"libgcc_p.so.1"))
    for libraries in [jit(), second], [second, jit()]:
        for preload in False, True:
            app = launch(host(20, "section", *libraries), env, preload=preload, server=False)
            assert app.wait() == 0, app.stderr()
            assert app.stdout() == "ready\ncaught 20\ncaught 20\nerror: none\n"
