"""Real runtimes do the same with the library, under pressure, as they do without it."""

import platform
import shutil

import pytest

from support import pprof
from support.browser import FLAGS, installed
from support.places import library, user_folder
from support.pressure import Pressure
from support.programs import SOURCES, program
from support.tools import run


def both_ways(launch, command, script):
    """Runs a program of test/programs/real twice. Returns the two working directories."""
    argv = [program(f"real/{script}")]
    if command:
        argv = [shutil.which(command[0]), *command[1:], *argv]
    folders = user_folder(), user_folder()
    plain = launch(argv, preload=False, cwd=folders[0])
    plain.send("")
    status = plain.wait()
    assert plain.stdout().endswith("done\n"), "the program fails without the library"

    app = launch(argv, cwd=folders[1])
    with Pressure(app) as pressure:
        app.send("")
        app.wait_for_output("done\n")
    assert pressure.failures == []
    assert sum(profile.total() for profile in pressure.profiles) > 0.05e9
    assert (app.wait(), app.stdout()) == (status, plain.stdout())
    assert [line for line in app.stderr().splitlines() if line not in app.log()] == (
        plain.stderr().splitlines())
    return folders


@pytest.mark.parametrize("command, script", [
    (["bash"], "pipelines.sh"),
    (["/usr/bin/python3"], "threads.py"),
    (["perl"], "children.pl"),
    (["node"], "workers.cjs"),
    (["java"], "Collect.java"),
], ids=["bash-and-git", "python3", "perl", "node", "java"])
def test_no_harm(launch, command, script):
    both_ways(launch, command, script)


def test_chromium_starts_its_sandbox_and_runs_a_page(launch):
    page = launch.workdir / "page.html"
    page.write_text("<script>document.write(6 * 7)</script>")
    runs = []
    for preload in False, True:
        app = launch([installed("chromium"), *FLAGS, f"--user-data-dir=data-{preload}",
                      "--dump-dom", page.as_uri()], preload=preload, server=False)
        runs.append((app.wait(120), app.stdout()))
    assert runs[0] == runs[1] and "</script></head><body>42" in runs[1][1]


@pytest.mark.parametrize("argv", [
    ["/bin/bash", "-c", 'for ((i = 0; i < 20000; i++)); do :; done; echo "$(echo done)"'],
    ["/usr/bin/python3", "-c", "import os, threading; os.fork() and os._exit(os.wait()[1] >> 8);"
                               "threading.Thread(target=print, args=['done']).start()"],
    None,
], ids=["bash", "thread-in-child", "in-signal-handler"])
def test_a_guest_of_qemu_computes_and_forks(launch, argv):
    drops_privileges = argv is None
    argv = argv or [program("unaligned.c")]
    for preloads in "", library():
        app = launch([f"qemu-{platform.machine()}", "-E", f"LD_PRELOAD={preloads}", *argv],
                     {"PROFHTTP_PORT": 0}, preload=False)
        assert (app.wait(), app.stdout()) == (0, "done\n"), app.stderr()
        log = [line for line in app.log()
               if not (drops_privileges and "privileges in a signal handler" in line)]
        assert len(log) == bool(preloads), app.stderr()


@pytest.mark.quiet
def test_gos_profiler_gets_its_own_ticks_and_none_of_ours(launch):
    alone, beside_ours = (pprof.parse((folder / "own.profile").read_bytes()).total("main.descend")
                          for folder in both_ways(launch, [], "cgo.go"))
    # With our ticks it would count at least 3.5 times as many.
    assert 0.5 < beside_ours / alone < 2


@pytest.mark.quiet
def test_nodes_profiler_still_gets_ticks(launch):
    for folder in both_ways(launch, ["node", "--prof"], "workers.cjs"):
        assert sum(log.read_text().count("\ntick,") for log in folder.glob("*v8.log")) > 50


def test_rustc(launch):
    # The compiler itself rather than rustup's launcher; and it may be in root's home.
    rustc = run(["rustc", "--print", "sysroot"]).stdout.strip() + "/bin/rustc"
    folders = user_folder(), user_folder()
    argv = [rustc, "-O", "--edition=2021", "--emit=asm", "-o", "busy.s", "-"]
    source = (SOURCES / "busy.rs").read_text()
    plain = launch(argv, preload=False, root=True, cwd=folders[0])
    plain.send(source)
    assert plain.wait() == 0

    app = launch(argv, root=True, cwd=folders[1])
    with Pressure(app):
        app.send(source)
        assert app.wait() == 0
    assert (folders[1] / "busy.s").read_text() == (folders[0] / "busy.s").read_text()
