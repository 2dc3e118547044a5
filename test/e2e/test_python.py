"""Python's frames are in every kind of profile, in their place, on each version."""

import sys
import time

import pytest

from support import evidence, formats, pythons
from support.command import SAMPLES, folded
from support.places import ROOT
from support.pprof import CUT
from support.programs import program, shared_object
from support.pythons import each_version, interpreter, is_python, line_of, python_lines
from support.tools import go_pprof, run
from support.waiting import wait_until

JOBS = "python/jobs.py"
MIB = 1 << 20
LOOP = "_PyEval_EvalFrameDefault"


def start(launch, version="debian", env=None):
    app = launch([interpreter(version), program(JOBS)], env)
    app.wait_for_output("ready")
    return app


def profile_of(app, job):
    app.get("/profiler/start?hz=250").ok()
    app.ask(job)
    return app.profile("/profiler/stop?format=pprof").check()


def at(comment):
    """Accepts the samples that pass through that line of the program."""
    number = line_of(JOBS, comment)
    return lambda sample: any(line.line == number and line.function.file == str(program(JOBS))
                              for line in python_lines(sample))


def calls(*names):
    """Accepts the samples in which these functions call each other, directly or not."""
    def accepts(sample):
        rest = reversed(sample.stack)
        return all(name in rest for name in names)
    return accepts


def python_names(sample):
    return [line.function.name for line in reversed(python_lines(sample))]


def test_the_layouts_are_those_of_the_headers(conda):
    folders = [conda.install(f"python={version}") / "include" / f"python{version}"
               for version in pythons.VERSIONS]
    written = run([sys.executable, ROOT / "scripts/python_layouts.py", *folders]).stdout
    assert written == (ROOT / "src/preload/python/layouts.c").read_text()


@each_version
def test_lines_are_those_that_python_gives(version):
    reader = shared_object(ROOT / "src/preload/python/lines.c", f"-I{ROOT / 'src'}", "-w")
    assert int(run([interpreter(version), program("python/lines.py"), reader]).stdout) > 5000


@each_version
def test_known_shares(launch, version):
    profile = profile_of(start(launch, version), "shares")
    sixty = "sixty" if version in ("3.9", "3.10") else "Report.sixty"
    for name, share in [(sixty, 0.6), ("thirty", 0.3), ("zéhn_十", 0.1)]:
        assert profile.share(calls("<module>", "serve", "shares", name, "burn")) == pytest.approx(
            share, abs=0.03), name
    for comment, share in [("sixty", 0.6), ("twenty of thirty", 0.2), ("ten of thirty", 0.1),
                           ("ten", 0.1)]:
        assert profile.share(at(comment)) == pytest.approx(share, abs=0.03), comment
    [function] = [function for function in profile.functions if function.name == sixty]
    assert function.start_line == line_of(JOBS, "sixty") - 1
    assert profile.share(LOOP) < 0.03 and profile.share(CUT) < 0.03


@each_version
def test_frames_stand_in_their_place(launch, version):
    profile = profile_of(start(launch, version), "shapes")

    def all_of(function, accepts):
        assert profile.total(accepts) >= 0.9 * profile.total(function) > 0, function

    all_of("compare", calls("shapes", "sort_natively", "ffi_call", "compare", "burn"))
    all_of("produce", lambda s: python_names(s)[2:] == ["shapes", "consume", "relay", "produce",
                                                        "burn"])
    all_of("inner", lambda s: python_names(s)[-3:] == ["outer", "inner", "burn"])
    all_of("deflate", lambda s: calls("compress", "deflate")(s) and at("compress")(s))
    assert profile.total(calls("shapes", "compress", "deflate"))
    assert profile.total(lambda s: "deflate" in s.stack and "_bootstrap" in python_names(s)[0])


@each_version
def test_waits(launch, version):
    app = start(launch, version)
    app.ask("sleeper")
    wait_until(lambda: app.profile("/profile/threads").total(at("doze")), "the sleeper")
    assert "doze" in app.get("/profile/threads?format=text").ok().text
    profile = app.profile("/profile/wall?seconds=1").check()
    assert profile.share(at("doze")) == pytest.approx(0.5, abs=0.05)
    assert profile.share(calls("<module>", "serve")) == pytest.approx(0.5, abs=0.05)
    assert set(profile.by_label("gil")) == {None}

    app.ask("spinners")
    profile = app.profile("/profile/wall?seconds=1").check()
    app.kill()
    waiting = [sample for sample in profile.samples if sample.labels.get("gil") == "waiting"]
    assert any("spin" in sample.stack for sample in waiting)
    assert not any("doze" in sample.stack for sample in waiting)


@each_version
def test_memory(launch, version):
    app = start(launch, version, {"PROFHTTP_HEAP_SAMPLE_BYTES": 65536})
    app.ask("leak")
    for path, kind in [("/profile/heap", "inuse_space"), ("/profile/allocs", "alloc_space")]:
        profile = app.profile(path).check()
        for comment in "large leak", "medium leak":
            assert 0.85 < profile.total(at(comment), kind) / (64 * MIB) < 1.4, (path, comment)


def test_the_peak(launch):
    app = start(launch)
    app.ask("spike")
    assert app.profile("/profile/peak").total(at("spike")) >= 256 * MIB


def test_the_history(launch):
    app = start(launch, env={"PROFHTTP_HISTORY_HZ": 100})
    app.ask("shares")
    app.ask("leak")
    profile = app.profile("/profile/cpu?last=15m").check()
    assert profile.total(at("sixty")) / profile.total("shares") == pytest.approx(0.6, abs=0.05)
    assert app.profile("/profile/allocs?last=15m").total(at("large leak"))


def test_the_evidence_after_death(launch, workdir):
    app = start(launch, env={"PROFHTTP_DUMP_DIR": workdir, "PROFHTTP_HISTORY_HZ": 100})
    for job in "thirty", "leak", "deep_leak", "shapes":
        app.ask(job)
    time.sleep(2)
    app.kill()
    cpu, heap = (evidence.left(workdir, mode) for mode in ("cpu", "heap"))
    assert cpu.total(at("twenty of thirty")) == pytest.approx(0.2e9, rel=0.25)
    assert cpu.total("produce") and "[unnamed]" not in cpu.names() | heap.names()
    assert heap.total(at("large leak")) >= 48 * MIB
    assert heap.total(lambda sample: sample.stack.count("descend") == 901) >= 32 * MIB
    assert evidence.left(workdir, "cpu", "--frames", "native").share(LOOP) > 0.8

    # With its first names lost, the later ones are still right.
    [path] = workdir.glob("*.evidence")
    data = path.read_bytes()
    records = evidence.records(data)
    records.remove(next(record for record in records if record.kind == evidence.INTERPRETER))
    path.write_bytes(data[:evidence.HEADER_SIZE] + b"".join(map(bytes, records)))
    assert evidence.left(workdir, "cpu").names() - cpu.names() == {"[unnamed]"}


def test_saved_evidence_still_opens():
    heap = evidence.left(SAMPLES / "python.evidence", "heap")
    assert heap.total(calls("<module>", "hoard", "grow")) >= 8 * MIB


def test_the_heap_as_gos_text(launch):
    app = start(launch)
    app.ask("leak")
    path = app.folder / "heap.txt"
    path.write_bytes(app.get("/debug/pprof/heap?debug=1").ok().body)
    assert f"\tleak\t{program(JOBS)}:{line_of(JOBS, 'large leak')}\n" in path.read_text()
    assert sum(size for stack, size in folded("convert", path).items()
               if "leak" in stack) >= 48 * MIB
    assert "MB total" in go_pprof("-top", "-symbolize=none", path).stdout


def test_the_change_of_the_heap(launch):
    app = start(launch)
    app.ask("leak")
    before = app.get("/profile/heap").ok().body
    app.ask("deep_leak")
    paths = [app.folder / name for name in ("before.pb.gz", "after.pb.gz")]
    for path, body in zip(paths, [before, app.get("/profile/heap").ok().body]):
        path.write_bytes(body)
    change = folded("diff", *paths)
    module = "/".join(program(JOBS).parts[-2:])
    leak, deep_leak = f"leak ({module})", f"deep_leak ({module})"
    assert sum(size for stack, size in change.items() if deep_leak in stack) >= 32 * MIB
    assert not any(leak in stack for stack in change)


@each_version
def test_deep_stacks(launch, version):
    app = start(launch, version)
    profile = profile_of(app, "deep")
    whole = ["<module>", "serve", "deep", *["descend"] * 901]
    assert profile.total(lambda s: python_names(s)[:904] == whole and "burn" in s.stack)
    app.ask("deep_leak")
    whole[2] = "deep_leak"
    assert app.profile("/profile/heap").total(lambda s: python_names(s)[:904] == whole) >= 32 * MIB

    too_deep = [python_names(sample) for sample in profile.samples if "zéhn_十" in sample.stack]
    assert too_deep and all(names[0] == CUT and len(names) == 1024 for names in too_deep)
    # The native frames are too many, and lose their middle. The Python frames do not.
    compressing = [sample for sample in profile.samples if "deflate" in sample.stack]
    assert {(python_names(s)[0], s.stack.count("descend_natively"), s.stack[-1])
            for s in compressing} == {("<module>", 201, "__libc_start_main")}
    assert all(s.stack.index("[deep]") < s.stack.index("serve") for s in compressing)


def test_a_blocked_thread_keeps_both_ends_of_a_deep_stack(launch):
    app = launch([pythons.DEBIAN, "-c", """import time
def descend(depth):
    if depth:
        sorted([depth - 1], key=descend)
    print("ready", flush=True)
    time.sleep(600)
descend(300)"""])
    app.wait_for_output("ready")
    wait_until(lambda: "nanosleep" in app.get("/profile/threads?format=text").text, "the sleep")
    (sample,) = app.profile("/profile/threads?frames=mixed").samples
    assert python_names(sample) == ["<module>", *["descend"] * 301]
    assert "[deep]" in sample.stack and CUT not in sample.stack


def test_a_fork_child(launch):
    app = start(launch)
    child = int(app.ask("fork"))
    wait_until(lambda: app.get(f"/status?pid={child}").status == 200, "the child")
    profile = app.profile(f"/profile/cpu?seconds=1&hz=250&pid={child}")
    assert profile.share(calls("serve", "fork", "in_child", "spin")) > 0.9


LIBRARY = "libpython3.11.so.1.0"


@pytest.mark.parametrize("flags, arguments", [
    (["-Wl,--no-as-needed", f"-l:{LIBRARY}"], []),
    ([], [LIBRARY]),
], ids=["linked", "loaded"])
def test_an_embedded_python_that_is_started_twice(launch, flags, arguments):
    code = "import time\ndef thirty():\n while time.thread_time() < 0.3: pass\nthirty()"
    app = launch([program("python/embed.c", *flags), code, *arguments])
    for _ in range(2):
        profile = profile_of(app, "")
        assert profile.total(calls("host_thread", "run_python", "<module>", "thirty")) > 0.15e9
    assert app.wait() == 0


@pytest.fixture(scope="module")
def leaker(module_launch):
    app = start(module_launch)
    app.ask("leak")
    return app


def test_the_three_views(leaker, tmp_path):
    saved = tmp_path / "heap.pb.gz"
    saved.write_bytes(leaker.get("/profile/heap").ok().body)
    totals = set()
    for view in "mixed", "python", "native":
        profile = leaker.profile(f"/profile/heap?frames={view}").check()
        totals.add(profile.total())
        kinds = {is_python(location) for sample in profile.samples for location in sample.locations
                 if sample.stack != ["[native]"]}
        assert kinds == {"mixed": {True, False}, "python": {True}, "native": {False}}[view]
        assert (LOOP in profile.names()) == (view == "native")

        page = leaker.get(f"/profile/heap?frames={view}&format=html").ok().text
        assert (LOOP in page.split("<noscript>")[-1].split("</pre>")[0]) == (view == "native")

        text = leaker.get(f"/profile/heap?frames={view}&format=folded").ok().text
        assert formats.folded(text) == folded("convert", saved, "--frames", view)
    assert len(totals) == 1
    assert "leak" in go_pprof("-top", saved).stdout and "<module>" in go_pprof("-top", saved).stdout
    assert "mixed, python or native" in leaker.get("/profile/heap?frames=ruby").error(400)


@pytest.mark.parametrize("format", ["svg", "top", "mzfg", "speedscope"])
def test_formats_with_names_have_no_plumbing(leaker, format):
    text = leaker.get(f"/profile/heap?format={format}").ok().text
    assert "leak" in text and LOOP not in text


def test_formats_of_addresses_are_native(leaker):
    assert formats.heap_v2_bytes(leaker.get("/profile/heap?format=jemalloc").ok().text) > 100 * MIB


def assert_native_alone(profile):
    assert profile.share(LOOP) > 0.9
    assert not any(is_python(location) for location in profile.locations)


def test_switched_off(launch):
    profile = profile_of(start(launch, env={"PROFHTTP_PYTHON": 0}), "thirty")
    assert_native_alone(profile)
    assert not any("Python" in warning for warning in profile.warnings)


@pytest.mark.parametrize("package, reason", [
    ("python=3.8", "older than 3.9"),
    ("python-freethreading=3.13", "a free-threaded build"),
])
def test_a_python_that_cannot_be_read(launch, conda, package, reason):
    app = launch([conda.public(package) / "bin/python3", program(JOBS)])
    app.wait_for_output("ready")
    profile = profile_of(app, "thirty")
    assert_native_alone(profile)
    assert f"Warning: stacks have no Python frames: this Python is {reason}" in profile.warnings
