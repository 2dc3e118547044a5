"""PROFHTTP_OUTPUT: a whole run, from start to exit."""

import os

import pytest

from support import pprof
from support.programs import program


@pytest.fixture
def record(launch):
    def record(argv, output="cpu.pb.gz", **env):
        app = launch(argv, {"PROFHTTP_OUTPUT": output, "PROFHTTP_PORT": "off", **env}, server=False)
        assert app.wait() == 0
        return app
    return record


def read(path):
    return pprof.parse(path.read_bytes()).check()


@pytest.mark.quiet
def test_the_whole_run_is_in_the_file(record, workdir):
    app = record([program("job.c"), "0.5"])
    assert (app.stdout(), app.stderr(), os.listdir(workdir)) == ("done\n", "", ["cpu.pb.gz"])
    profile = read(workdir / "cpu.pb.gz")
    assert profile.total("crunch") == pytest.approx(0.5e9, rel=0.1) and profile.warnings == []


@pytest.mark.quick
@pytest.mark.parametrize("name, mark", [("cpu.html", "<!doctype html"), ("cpu.svg", "crunch"),
                                        ("cpu.folded", "work;crunch"), ("cpu.txt", " crunch")])
def test_the_ending_picks_the_format(record, workdir, name, mark):
    record([program("job.c"), "0.1"], name)
    assert mark in (workdir / name).read_text().lower()


@pytest.mark.quiet
def test_wall_and_object_modes(record, workdir):
    record(["sleep", "0.5"], PROFHTTP_MODE="wall")
    assert read(workdir / "cpu.pb.gz").by_label("syscall")["clock_nanosleep"] > 0.4e9
    record([program("job.c"), "0", "40"], PROFHTTP_MODE="object", PROFHTTP_INTERVAL="10")
    assert read(workdir / "cpu.pb.gz").total("hoard") == pytest.approx(40 * 256, rel=0.01)


@pytest.mark.parametrize("mode", ["heap", "peak"])
def test_heap_and_peak_modes(record, workdir, mode):
    app = record([program("job.c"), "0", "40"], "out.pb.gz", PROFHTTP_MODE=mode,
                 PROFHTTP_HEAP_SAMPLE_BYTES="16384")
    profile = read(workdir / "out.pb.gz")
    assert profile.total("hoard") == pytest.approx(40 << 20, rel=0.15) and app.stderr() == ""


@pytest.mark.parametrize("output, env, cause", [
    ("out.heap", {}, "holds only heap profiles"),
    ("out.pb.gz", {"PROFHTTP_MODE": "heap", "PROFHTTP_HEAP": "0"}, "PROFHTTP_HEAP=0"),
])
def test_what_cannot_work_is_said_before_the_program_starts(record, workdir, output, env, cause):
    app = record(["bash", "-c", "echo started >&2"], output, **env)
    assert cause in app.stderr().partition("started")[0] and os.listdir(workdir) == []


@pytest.mark.quiet
def test_each_process_can_have_a_file(record, workdir):
    job = program("job.c")
    app = record(["sh", "-c", f"cd /; {job} 0.2 & {job} 0.2; wait"], "cpu.%p.pb.gz")
    totals = sorted(read(path).total("crunch") for path in workdir.iterdir())
    assert totals == pytest.approx([0, 0.2e9, 0.2e9], rel=0.2) and app.stderr() == ""


def test_a_wrapper_that_did_no_work_says_how_to_record_its_children(record, workdir):
    app = record(["sh", "-c", f"{program('job.c')} 0.3; true"])
    profile = read(workdir / "cpu.pb.gz")
    assert not profile.total("crunch")
    for text in [app.stderr(), *profile.warnings]:
        assert "children" in text and "profhttp run -o" in text


@pytest.mark.quiet
def test_after_exec_the_file_is_the_new_programs(record, workdir):
    record(["sh", "-c", f"cd /; exec {program('job.c')} 0.3"])
    profile = read(workdir / "cpu.pb.gz")
    assert profile.total("crunch") == pytest.approx(0.3e9, rel=0.15) and profile.warnings == []


@pytest.mark.quiet
def test_work_before_an_exec_is_said_to_be_missing(record, workdir):
    script = ("import os, sys, time\nwhile time.process_time() < 0.4: pass\n"
              "os.execv(sys.argv[1], sys.argv[1:])")
    record(["/usr/bin/python3", "-c", script, program("job.c"), "0.3"])
    profile = read(workdir / "cpu.pb.gz")
    assert profile.total() == pytest.approx(0.3e9, rel=0.15)
    assert "before an exec" in profile.warnings[0]


@pytest.mark.quiet
def test_recording_goes_on_after_an_exec_that_failed(record, workdir):
    script = ("import os, time\ntry: os.execv('/nonexistent', ['x'])\nexcept OSError: pass\n"
              "end = time.process_time() + 0.4\nwhile time.process_time() < end: pass")
    record(["/usr/bin/python3", "-c", script])
    assert read(workdir / "cpu.pb.gz").total("<module>") == pytest.approx(0.4e9, rel=0.25)


def test_it_is_not_guarded(launch):
    app = launch([program("burn.c"), "light"], {"PROFHTTP_OUTPUT": "cpu.pb.gz"})
    assert not app.mode()["cpu_active"] and not app.mode()["memory_suspended"]
    assert app.profile("/profile/cpu?seconds=1").total("burn_sixty")


def test_a_file_that_cannot_be_written(record):
    app = record([program("job.c"), "0"], "/nonexistent/cpu.html")
    (line,) = app.log()
    assert "PROFHTTP_OUTPUT" in line and "/nonexistent/cpu.html: No such file" in line
