"""profhttp run and profhttp list, with the library."""

import os
import shutil
import signal

import pytest

from support import pprof
from support.command import COMMAND, converted, profhttp
from support.places import IS_ROOT, USER, library, publish
from support.programs import program


@pytest.fixture
def start(launch):
    """Starts `profhttp run` from a folder that also holds the library."""
    def start(*arguments, env=None, command=None, **options):
        library()
        return launch([command or publish(COMMAND), "run", "--port=0", *arguments], env=env,
                      preload=False, **options)
    return start


def recording(workdir):
    assert os.listdir(workdir) == ["out.pb.gz"], "the temporary folder is gone"
    return pprof.parse((workdir / "out.pb.gz").read_bytes()).check()


def test_run_becomes_the_program_and_list_finds_it(start):
    app = start("--heap", "off", program("burn.c"), "light")
    app.wait_for_server()
    assert os.path.basename(os.readlink(app.proc("exe"))) == "burn"
    assert app.get("/mode").json()["memory_available"] is False
    assert converted(app.url, "--seconds", "1").total("burn_sixty")
    rows = [row.split() for row in profhttp("list", "--all").stdout.splitlines()]
    assert [str(app.pid), app.url, str(program("burn.c")), "light"] in rows
    assert (f" {app.url} " in profhttp("list").stdout) == (not IS_ROOT)


def test_list_shows_a_process_without_a_server(start):
    app = start("--port", "off", "--signal", "USR2", program("burn.c"), "idle")
    app.wait_for_output("ready")
    rows = [row.split()[:2] for row in profhttp("list", "--all").stdout.splitlines()]
    assert [str(app.pid), "-"] in rows


def test_a_token_reaches_the_server(launch):
    app = launch([program("heap.c")], env={"PROFHTTP_TOKEN": "sesame"})
    assert "PROFHTTP_TOKEN" in profhttp("top", app.url + "heap", check=False).stderr
    assert "inuse_space" in profhttp("top", app.url + "heap",
                                     env={"PROFHTTP_TOKEN": "sesame"}).stdout


def test_another_preload_stays_and_options_end_at_the_program(start):
    app = start("sh", "-c", 'echo "$LD_PRELOAD" "$1"; exit 7', "sh", "--help",
                env={"LD_PRELOAD": "libm.so.6"})
    assert app.wait() == 7
    assert app.stdout() == f"libm.so.6:{library()} --help\n"


def test_the_library_is_found_in_a_tarball_through_a_symlink(start, workdir):
    for folder, file in [("bin", COMMAND), ("lib", library()),
                         ("lib", library().with_name("libprofhttp-core.so"))]:
        (workdir / folder).mkdir(exist_ok=True)
        shutil.copy(file, workdir / folder)
    (workdir / "link").symlink_to("bin/profhttp")
    app = start("printenv", "LD_PRELOAD", command=workdir / "link")
    assert (app.wait(), app.stdout()) == (0, f"{workdir}/lib/libprofhttp.so\n")

    shutil.rmtree(workdir / "lib")
    app = start("true", command=workdir / "link")
    assert app.wait() == 125 and "no libprofhttp.so" in app.stderr()


def test_programs_that_cannot_be_profiled_still_run(start, workdir):
    app = start(program("job.c", "-static"), "0")
    assert (app.wait(), app.stdout()) == (0, "done\n") and "statically linked" in app.stderr()

    app = start("-o", "out.pb.gz", program("job.c", "-static"), "0")
    assert app.wait() == 125 and "was not written" in app.stderr()
    assert os.listdir(workdir) == []

    setuid = shutil.copy(program("job.c"), workdir)
    os.chown(setuid, USER.pw_uid, USER.pw_gid)
    os.chmod(setuid, 0o4755)
    app = start(setuid, "0")
    assert app.wait() == 0 and "setuid" in app.stderr()


@pytest.mark.parametrize("output", [[], ["-o", "out.pb.gz"]])
@pytest.mark.parametrize("name, status", [("no-such-program", 127), ("/etc/passwd", 126)])
def test_a_program_that_cannot_start(start, workdir, output, name, status):
    app = start(*output, name)
    assert app.wait() == status and f"Cannot run {name}" in app.stderr()
    assert os.listdir(workdir) == []


def test_an_unwritable_output_is_found_before_the_job(start):
    app = start("-o", "/nonexistent/cpu.html", "echo", "ran")
    assert (app.wait(), app.stdout()) == (125, "")


@pytest.mark.quiet
def test_a_tree_is_recorded_into_one_file(start, workdir):
    job = program("job.c")
    app = start("-o", "out.pb.gz", "sh", "-c", f"cd /; {job} 0.3 & {job} 0.6; wait; exit 3")
    assert (app.wait(), app.stdout()) == (3, "done\ndone\n")
    profile = recording(workdir)
    assert profile.total("crunch") == pytest.approx(0.9e9, rel=0.2)
    assert profile.by_label("process").most_common(1)[0][0] == "job"
    first, second = profile.by_label("pid").most_common(2)
    assert first[1] / second[1] == pytest.approx(2, rel=0.3)


@pytest.mark.quiet
def test_workers_of_another_user_are_recorded(start, workdir):
    drop = ["setpriv", f"--reuid={USER.pw_uid}"] if IS_ROOT else []
    app = start("-o", "out.pb.gz", *drop, program("job.c"), "0.3", root=True)
    assert app.wait() == 0
    assert recording(workdir).total("crunch") > 0.2e9


@pytest.mark.quiet
@pytest.mark.parametrize("send, number", [
    (os.killpg, signal.SIGINT), (os.kill, signal.SIGTERM),
], ids=["ctrl-c", "terminated"])
def test_the_file_is_written_after_a_signal(start, workdir, send, number):
    app = start("-o", "out.pb.gz", "sh", "-c", f"{program('job.c')} 0.3; exec sleep 600")
    app.wait_for_output("done")
    send(app.pid, number)
    assert app.wait() == -number
    assert recording(workdir).total("crunch") > 0.2e9


@pytest.mark.quiet
def test_the_vdso_is_named(start, workdir):
    app = start("-o", "out.pb.gz", "-i", "1000", "timeout", "1", program("burn.c"), "read-clock")
    assert app.wait() == 124
    places = [place for place in recording(workdir).locations
              if place.mapping and place.mapping.file == "[vdso]"]
    assert places and all(place.lines for place in places)


@pytest.mark.parametrize("options, cause", [
    (["-m", "fast"], "heap or peak, not \"fast\""),
    (["-o", "out.heap"], "holds only heap profiles"),
    (["-m", "wall", "-f", "jemalloc", "-o", "out"], "holds only heap profiles"),
    (["-m", "peak", "-o", "out.legacy"], "holds only time"),
    (["-m", "heap", "--heap", "off", "-o", "out.html"], "needs heap sampling"),
    (["-m", "peak", "--heap", "inactive", "-o", "out.html"], "needs heap sampling"),
])
def test_what_cannot_work_is_refused_before_the_job(start, workdir, options, cause):
    app = start(*options, "echo", "ran")
    assert (app.wait(), app.stdout(), os.listdir(workdir)) == (125, "", [])
    assert cause in app.stderr()


def test_the_heap_of_a_linked_in_allocator_is_refused_before_the_job(start):
    job = program("job.c", "-l:libjemalloc_pic.a", "-lm")
    app = start("-m", "heap", "-o", "out.html", job, "0")
    assert (app.wait(), app.stdout()) == (125, "") and "linked into" in app.stderr()


def test_the_heaps_of_a_tree_are_recorded(start, workdir):
    job = program("job.c")
    app = start("-m", "heap", "--heap-sample-bytes=16384", "-o", "out.heap", "sh", "-c",
                f"{job} 0 20; {job} 0 10")
    assert app.wait() == 0
    assert converted(workdir / "out.heap").total("hoard") == pytest.approx(30 << 20, rel=0.15)


@pytest.mark.parametrize("mode, held", [("heap", 0), ("peak", 64 << 20)])
def test_the_peak_is_not_the_heap_at_the_end(start, workdir, mode, held):
    app = start("-m", mode, "-o", "out.pb.gz", "/usr/bin/python3", "-c",
                "import time; block = bytes(64 << 20); time.sleep(1); del block")
    assert app.wait() == 0
    assert recording(workdir).total() == pytest.approx(held, abs=20 << 20)


def test_a_heap_is_not_counted_again_for_a_child_that_executes_a_program(start, workdir):
    app = start("-m", "heap", "-o", "out.pb.gz", "/usr/bin/python3", "-c",
                "import os; block = bytes(64 << 20); os.spawnlp(os.P_WAIT, 'true', 'true'); "
                "os._exit(0)")
    assert app.wait() == 0
    assert recording(workdir).total() == pytest.approx(64 << 20, abs=20 << 20)


def test_a_killed_process_leaves_its_heap_with_a_warning(start, workdir):
    app = start("-m", "heap", "-o", "out.pb.gz", "/usr/bin/python3", "-c", """
import os, time
block = bytes(64 << 20)
time.sleep(2)
os.kill(os.getpid(), 9)""")
    assert app.wait() == -signal.SIGKILL
    assert any("was killed" in warning for warning in recording(workdir).warnings)


def test_a_recording_that_cannot_be_written_is_kept(start, workdir):
    app = start("-o", "out", "sh", "-c", f"mkdir out; {program('job.c')} 0.3")
    assert app.wait() == 125
    folder = app.stderr().rpartition(" ")[2].rstrip("*\n")
    assert converted(*(folder + name for name in os.listdir(folder))).total("crunch")
