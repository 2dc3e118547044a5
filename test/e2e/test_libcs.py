"""The one library under the real loaders of musl and of older versions of glibc."""

import pytest

from support import libcs
from support.libcs import assert_runs_the_same
from support.places import library
from support.programs import program, shared_object

OLD_GLIBCS = ["2.17", "2.28"]
TOO_OLD = "newer glibc, at least 2.34"


@pytest.fixture(scope="module")
def musl_program():
    return libcs.musl().build("portable.c", "-pthread")


def assert_finds_the_same_functions(launch, libc, reason):
    plugin = libc.build("probes.c", "-DLIBRARY", "-shared", "-fPIC", "-pthread")
    app = assert_runs_the_same(launch, [libc.build("probes.c"), plugin], reason)
    assert "thread 1" in app.stdout()


@pytest.mark.quick
def test_a_musl_program_runs_the_same(launch, musl_program):
    assert assert_runs_the_same(launch, [musl_program], "musl").wait() == 7


def test_a_go_program_with_a_loader_but_no_libc_runs_the_same(launch, monkeypatch):
    monkeypatch.setenv("CGO_ENABLED", "0")
    monkeypatch.setenv("GOFLAGS", "-buildmode=pie")
    argv = [program("no_libc.go")]
    assert_runs_the_same(launch, argv, "no C library", {"PROFHTTP_OUTPUT": "out.pb.gz"})


def test_a_musl_program_finds_no_function_that_musl_lacks(launch):
    assert_finds_the_same_functions(launch, libcs.musl(), "musl")


@pytest.mark.parametrize("version", OLD_GLIBCS)
@pytest.mark.parametrize("flags", [[], ["-no-pie", "-fno-pie", "-Wl,-z,now,--hash-style=sysv"]])
def test_a_program_on_an_old_glibc_runs_the_same(launch, conda, version, flags):
    argv = [libcs.glibc(conda, version).build("portable.c", "-pthread", *flags)]
    app = assert_runs_the_same(launch, argv, TOO_OLD, {"PROFHTTP_OUTPUT": "%p.pb.gz"})
    assert app.wait() == 7


@pytest.mark.parametrize("version", OLD_GLIBCS)
def test_a_program_without_libpthread_finds_none_until_it_loads_it(launch, conda, version):
    assert_finds_the_same_functions(launch, libcs.glibc(conda, version), TOO_OLD)


@pytest.mark.parametrize("setting",
                         ["PROFHTTP_ENABLE=0", "PROFHTTP_ENABLE= No", "PROFHTTP_LOG=off"])
def test_the_line_can_be_turned_off(launch, musl_program, setting):
    app = launch([musl_program], dict([setting.split("=")]), server=False)
    assert (app.wait(), app.stderr()) == (7, "")


def test_a_profiled_shell_hears_once_of_its_children(launch, musl_program):
    app = launch(["sh", "-c", '"$0"; "$0"; "$0"; exit', musl_program], server=False)
    assert app.wait() == 7
    assert ["musl" in line for line in app.log()] == [False, True]


def test_a_glibc_child_of_a_musl_program_is_profiled(launch):
    argv = [libcs.musl().build("starter.c"), program("heap.c")]
    app = launch(argv)
    assert app.profile("/profile/threads").total("main")
    assert ["musl" in line for line in app.log()] == [True]


def test_a_program_on_the_oldest_glibc_that_we_profile_runs_the_same(launch, conda):
    argv = [libcs.glibc(conda, "2.34").build("portable.c", "-pthread")]
    alone = launch(argv, preload=False)
    app = launch(argv, {"PROFHTTP_OUTPUT": "%p.pb.gz"}, server=False)
    assert (app.wait(), app.stdout()) == (alone.wait(), alone.stdout())
    assert "serving profiles" in app.stderr()


def test_the_line_does_not_kill_a_program_whose_stderr_nobody_reads(launch, musl_program):
    script = ("import os, subprocess, sys; reader, writer = os.pipe(); os.close(reader); "
              "sys.exit(subprocess.call(sys.argv[2:], stderr=writer, "
              "env={'LD_PRELOAD': sys.argv[1]}))")
    assert launch(["python3", "-c", script, library(), musl_program], preload=False).wait() == 7


@pytest.mark.parametrize("recording", [{}, {"PROFHTTP_OUTPUT": "%p.pb.gz"}])
def test_a_program_under_ld_audit_runs_the_same(launch, recording):
    env = {"LD_AUDIT": shared_object("auditor.c"), **recording}
    assert assert_runs_the_same(launch, [program("portable.c")], "LD_AUDIT", env).wait() == 7


def test_a_program_that_names_its_auditor_runs_the_same(launch):
    argv = [program("portable.c", f"-Wl,--audit={shared_object('auditor.c')}")]
    assert_runs_the_same(launch, argv, "LD_AUDIT")


def test_a_program_with_libc_before_us_runs_the_same(launch):
    alone = launch([program("portable.c")], preload=False)
    app = launch([program("portable.c")], {"LD_PRELOAD": f"libc.so.6 {library()}"}, server=False)
    assert (app.wait(), app.stdout()) == (alone.wait(), alone.stdout())
    assert "libc was loaded before" in app.stderr()


def test_a_program_whose_library_links_ours_runs_the_same(launch):
    middle = shared_object("auditor.c", "-Wl,--no-as-needed", library())
    app = launch([program("portable.c", "-Wl,--no-as-needed", middle)],
                 {"LD_LIBRARY_PATH": library().parent}, preload=False)
    assert app.wait() == 7
    assert "libc was loaded before" in app.stderr()


def test_a_handle_to_a_library_that_links_ours_finds_a_working_malloc(launch):
    middle = shared_object("auditor.c", "-Wl,--no-as-needed", library())
    script = f"""if True:
        import ctypes
        library = ctypes.CDLL("{middle}")
        library.malloc.restype = ctypes.c_void_p
        block = library.malloc(8)
        library.free(ctypes.c_void_p(block))
        print(block > 0, library.sigaction(1, None, None))"""
    app = launch(["/usr/bin/python3", "-c", script], {"LD_LIBRARY_PATH": library().parent},
                 preload=False)
    assert (app.wait(), app.stdout()) == (0, "True 0\n"), app.stderr()


def test_a_musl_program_that_opens_us_finds_a_working_malloc(launch):
    app = launch([libcs.musl().build("opener.c"), library()], preload=False)
    assert app.wait() == 0, app.stderr()


@pytest.mark.parametrize("flag", ["-DVERSION=0", "-DVERSION=1"])
def test_a_preload_that_answers_for_the_version_of_glibc_leaves_us_working(launch, flag):
    app = launch([program("lone.c", "-rdynamic")],
                 {"LD_PRELOAD": f"{library()} {shared_object('wrapper.c', flag)}"})
    assert app.profile("/profile/threads").total("main") == 1


@pytest.mark.parametrize("version", OLD_GLIBCS)
def test_an_old_glibc_is_known_behind_a_preload_that_claims_a_new_one(launch, conda, version):
    libc = libcs.glibc(conda, version)
    claim = libc.build("wrapper.c", "-DVERSION=1", "-shared", "-fPIC")
    app = launch([libc.build("portable.c", "-pthread")], {"LD_PRELOAD": f"{library()} {claim}"},
                 server=False)
    assert app.wait() == 7 and TOO_OLD in app.stderr(), app.stderr()
