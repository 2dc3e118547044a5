"""Names in the profiles of running programs. test_names_files.py has the kinds of file."""

import os
import re
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest
from support import pprof
from support.command import profhttp
from support.programs import program, shared_object
from support.tools import go_pprof, run
from support.waiting import wait_until

CPU = "/profile/cpu?seconds=1"
SHAPES = "names/shapes.cc"
BUILD_IDS = pytest.mark.parametrize("build_id", ["-Wl,--build-id", "-Wl,--build-id=none"])


def replace(path, source):
    """As a package manager does: the running program keeps the old file."""
    os.replace(shutil.copy(source, f"{path}.new"), path)


def within(pattern):
    return lambda sample: any(re.search(pattern, name) for name in sample.stack)


def recorded(workdir, *command, mode="cpu"):
    output = workdir / "recording.pb.gz"
    profhttp("run", "--port", "0", "--mode", mode, "-o", output, "--", *command, cwd=workdir)
    return pprof.parse(output.read_bytes()).check()


def start_host(launch, *arguments):
    app = launch([program("names/host.c"), *arguments])
    app.wait_for_output("ready")
    return app


@pytest.fixture
def perf_map_of():
    """Gives the path of a program's perf map, and removes the file after the test."""
    paths = []

    def path_of(app):
        paths.append(Path(f"/tmp/perf-{app.pid}.map"))
        return paths[-1]

    yield path_of
    for path in paths:
        path.unlink(missing_ok=True)


def test_cxx_reads_well_in_pprof_and_can_be_had_in_full(launch, workdir):
    app = launch([program(SHAPES), "spin"])
    saved = workdir / "cpu.pb.gz"
    saved.write_bytes(app.get(CPU).ok().body)
    top = go_pprof("-top", saved).stdout
    assert " geo::Box::grow (inline)\n" in top and " geo::Box::draw\n" in top
    full = go_pprof("-top", "-symbolize=remote:demangle=full", saved).stdout
    assert " geo::Box<double>::draw(int)\n" in full


def test_rust(launch):
    profile = launch([program("names/cart.rs")]).profile(CPU)
    callers = ["cart::shop::tax", "<cart::shop::Cart as cart::shop::Priced>::price"]
    assert all(profile.share(name) > 0.9 for name in callers), profile
    assert profile.share(within("^cart::shop::total")) > 0.9


def test_a_stripped_program_keeps_its_names_in_pprof_until_better_ones_are_forced(launch, workdir):
    path = Path(shutil.copy(program(SHAPES), workdir))
    start = int(re.search(r"(\w+) T mark\n", run(["nm", path]).stdout)[1], 16)
    run(["strip", path])
    saved = workdir / "cpu.pb.gz"
    saved.write_bytes(launch([path, "spin"]).get(CPU).ok().body)
    assert f" shapes+{start:#x}\n" in go_pprof("-top", saved).stdout
    assert " mark\n" in go_pprof("-top", "-symbolize=force", program(SHAPES), saved).stdout


@pytest.mark.quiet
def test_the_vdso(launch):
    profile = start_host(launch).profile(CPU)
    inside = [location for location in profile.locations
              if location.mapping and location.mapping.file == "[vdso]"]
    names = {location.lines[0].function.name for location in inside}
    assert 0 < len(names) < 5
    assert all(re.fullmatch(r"__vdso_clock_gettime|\[vdso\]\+0x\w+", name) for name in names)
    assert not [comment for comment in profile.comments if "vdso" in comment]


@BUILD_IDS
def test_a_program_that_was_replaced_and_then_deleted(launch, workdir, build_id):
    path = Path(shutil.copy(program(SHAPES, build_id), workdir))
    app = launch([path, "spin"])
    replace(path, program("names/host.c", build_id))
    assert app.profile(CPU).share("geo::Box::grow") > 0.9
    path.unlink()
    assert app.profile(CPU).share("geo::Box::grow") > 0.9


@BUILD_IDS
def test_a_library_that_was_replaced_and_then_deleted(launch, workdir, build_id):
    path = Path(shutil.copy(shared_object("names/plugin.c", build_id), workdir))
    app = start_host(launch, path)
    assert app.profile(CPU).share("plugin_private") > 0.9

    def assert_named_from_memory():
        profile = app.profile(CPU)
        leaf, caller = max(profile.samples, key=lambda sample: sample.values).stack[:2]
        assert re.fullmatch(r"libplugin\.so\+0x\w+", leaf) and caller == "plugin_work"
        assert profile.share(leaf) > 0.9
        assert any(f"Only exported names for {path}" in comment for comment in profile.comments)

    replace(path, shared_object("names/plugin.c", build_id, "-DPRIVATE=plugin_changed"))
    assert_named_from_memory()
    path.unlink()
    assert_named_from_memory()


OPENINGS = pytest.mark.parametrize("opening", [
    "fd = os.memfd_create('plugin'); os.write(fd, open(path, 'rb').read())",
    "fd = os.open(path, os.O_RDONLY); os.unlink(path)",
], ids=["memfd", "deleted"])


@pytest.mark.quiet
@BUILD_IDS
@OPENINGS
def test_a_library_that_only_a_descriptor_leads_to(launch, workdir, build_id, opening):
    path = shutil.copy(shared_object("names/plugin.c", build_id), workdir)
    app = launch(["python3", "-c", f"""import ctypes, os
path = {path!r}; {opening}
work = ctypes.CDLL(f"/proc/self/fd/{{fd}}").plugin_work
print("ready", flush=True)
while True: work()"""])
    app.wait_for_output("ready")
    assert app.profile(CPU).share("plugin_private") > 0.5


@BUILD_IDS
@OPENINGS
def test_the_same_in_a_recording_by_the_command(workdir, build_id, opening):
    path = shutil.copy(shared_object("names/plugin.c", build_id), workdir)
    profile = recorded(workdir, "/usr/bin/python3", "-c", f"""import ctypes, os, time
path = {path!r}; {opening}
work = ctypes.CDLL(f"/proc/self/fd/{{fd}}").plugin_work
while time.process_time() < 0.7: work()""")
    assert profile.share("plugin_private") > 0.5, profile


@pytest.mark.parametrize("compiler, flags", [
    ("g++", []), ("g++", ["-g1"]), ("clang++", ["-gline-tables-only"])])
def test_inlined_functions_of_one_name_stay_apart(launch, compiler, flags):
    app = launch([program("names/namesakes.cc", *flags, compiler=compiler)])

    def leaves():
        profile = app.profile("/profile/cpu?seconds=1&hz=250")
        return [name for name in profile.by_leaf() if re.search(r"run|operator\(\)", name)]

    wait_until(lambda: len(leaves()) == 4, "four functions", 30)


def test_node(launch, perf_map_of):
    app = launch([shutil.which("node"), "--perf-basic-prof", program("names/spin.js")])
    perf_map_of(app)
    app.wait_for_output("ready")
    profile = app.profile(CPU)
    assert profile.share(lambda sample: "fibonacci" in sample.stack[0]) > 0.8, profile
    assert profile.share(within("^node::Start$")) > 0.8, profile


@pytest.mark.parametrize("mode", ["cpu", "peak"])
def test_node_has_unmapped_its_code_by_the_time_it_exits(workdir, perf_map_of, mode):
    profile = recorded(workdir, shutil.which("node"), "--perf-basic-prof",
                       "--interpreted-frames-native-stack", "-e", """
        function keeps(kept) { kept.push(Buffer.allocUnsafeSlow(1 << 20)); }
        function hot(n) { let x = 0; for (let i = 0; i < n; i++) x = (x * 31 + i) | 0; return x; }
        const kept = [];
        while (kept.length < 100) keeps(kept);
        while (process.cpuUsage().user < 1e6) hot(1e6);""", mode=mode)
    for pid in {sample.labels["pid"] for sample in profile.samples}:
        perf_map_of(SimpleNamespace(pid=pid))
    assert profile.share(within("hot" if mode == "cpu" else "keeps")) > 0.6, profile
    assert profile.share("[cut]") < 0.1, profile


def test_the_copy_that_node_maps_of_its_builtins(launch):
    script = "const a = Array.from(Array(1e5).keys()); for (;;) a.sort((x, y) => (x ^ y) % 3 - 1)"
    profile = launch([shutil.which("node"), "-e", script]).profile("/profile/cpu?seconds=2")
    inside = [location for location in profile.locations
              if location.mapping and location.mapping.file.startswith("/")]
    assert inside and all(location.lines for location in inside)


@pytest.mark.quiet
def test_java(launch, workdir, perf_map_of):
    app = launch(["java", "-XX:+PreserveFramePointer", program("names/Spin.java")])
    path = perf_map_of(app)
    app.wait_for_output("ready")
    jcmd = launch(["jcmd", app.pid, "Compiler.perfmap"], preload=False)
    assert jcmd.wait() == 0 and path.exists()
    saved = workdir / "cpu.pb.gz"
    response = app.get(CPU)
    saved.write_bytes(response.ok().body)
    assert response.profile().share("int Spin.fibonacci(int)") > 0.5
    assert " int Spin.fibonacci(int)\n" in go_pprof("-top", saved).stdout

    os.utime(path, (0, 0))
    stale = app.profile(CPU)
    assert stale.total("int Spin.fibonacci(int)") == 0
    assert any("older than the process" in comment for comment in stale.comments)
