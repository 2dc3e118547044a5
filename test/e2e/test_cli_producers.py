"""Profiles from Go, gperftools and jemalloc go in; go tool pprof and jeprof read what comes out."""

import re

import pytest

from support import pprof
from support.command import SAMPLES, converted, folded, profhttp
from support.programs import program
from support.tools import go_pprof, jeprof, run

LINKS = {"pie": [], "no-pie": ["-no-pie"], "lld": ["-fuse-ld=lld"]}


def gperftools_profile(job, path, seconds):
    run([job, seconds], env={"LD_PRELOAD": "libprofiler.so.0", "CPUPROFILE": str(path)})
    return path


def jemalloc_dump(job, folder, mib, preloads=True):
    folder.mkdir()
    run([job, 0, mib], cwd=folder, env={
        "LD_PRELOAD": "libjemalloc.so.2" * preloads, "MALLOC_CONF": "prof:true,prof_final:true"})
    return next(folder.glob("jeprof.*.heap"))


def jeprof_total(*arguments):
    return int(re.search(r"Total: (\d+)", jeprof("--text", "--show_bytes", *arguments).stdout)[1])


@pytest.fixture(scope="module")
def go_profiles(tmp_path_factory):
    folder = tmp_path_factory.mktemp("go")
    run([program("self_profiling.go")], cwd=folder)
    return folder


@pytest.mark.parametrize("name", ["cpu.pb.gz", "heap.pb.gz"])
def test_a_go_profile_loses_nothing(go_profiles, tmp_path, name):
    profhttp("convert", go_profiles / name, "-o", tmp_path / name)
    original, copy = (pprof.parse((folder / name).read_bytes())
                      for folder in (go_profiles, tmp_path))
    for field in ["mappings", "functions", "locations", "sample_types", "period_type", "period",
                  "time_nanos", "duration_nanos", "default_type"]:
        assert getattr(copy, field) == getattr(original, field)
    for report in ["-top", "-lines"], ["-tags"]:
        assert (go_pprof(*report, tmp_path / name).stdout ==
                go_pprof(*report, go_profiles / name).stdout)


@pytest.mark.parametrize("kind, function", [
    ("heap", "main.hoard"), ("block", "main.wait"), ("goroutine", "main.main")])
def test_the_texts_of_go_agree_with_its_pprof(go_profiles, kind, function):
    text, packed = (converted(go_profiles / f"{kind}.{ending}") for ending in ("txt", "pb.gz"))
    assert text.sample_types == packed.sample_types
    assert text.total() == pytest.approx(packed.total(), rel=0.05)
    assert text.total(function) == pytest.approx(packed.total(function), rel=0.05) != 0


@pytest.mark.parametrize("path, function", [
    ("goroutine?debug=1", "main"), ("goroutine?debug=2", "main"), ("heap?debug=1", "site_a")])
def test_our_own_texts_are_read(heap_app, tmp_path, path, function):
    heap_app.ask(f"keep a 4 {16 << 20}")
    response = heap_app.get(f"/debug/pprof/{path}").ok()
    assert response.headers.get_content_type() == "text/plain" and function in response.text
    (tmp_path / "text").write_bytes(response.body)
    expected = heap_app.profile(f"/debug/pprof/{path.split('?')[0]}").total(function)
    assert converted(tmp_path / "text", "--no-symbolize").total(function) == pytest.approx(
        expected, rel=0.01) != 0
    if "heap" in path:
        assert "of 64MB total" in go_pprof("-top", "-symbolize=none", tmp_path / "text").stdout


def test_the_heaps_text_starts_with_the_largest_stack(launch):
    app = launch([program("heap.c")])
    for site, count in ("a", 1), ("b", 4):
        app.ask(f"keep {site} {count} {16 << 20}")
    text = app.get("/debug/pprof/heap?debug=1").ok().text
    assert text.index("site_b") < text.index("site_a")
    app.ask(f"keep a 8 {16 << 20}")
    text = app.get("/debug/pprof/heap?debug=1").ok().text
    assert text.index("site_a") < text.index("site_b")


def test_nameless_functions_keep_their_offsets_through_our_text(launch, tmp_path):
    app = launch([program("heap.c", "-s")])
    app.ask("free")
    (tmp_path / "text").write_bytes(app.get("/debug/pprof/goroutine?debug=1").ok().body)
    nameless = {name for name in app.profile("/debug/pprof/goroutine").names() if "heap+0x" in name}
    assert nameless and nameless <= converted(tmp_path / "text", "--no-symbolize").names()


def test_warnings_that_folded_cannot_hold_go_to_stderr(tmp_path):
    (tmp_path / "stray.folded").write_text("main;a 3\nstray line\nmain;b 4\n")
    result = profhttp("convert", tmp_path / "stray.folded", "-o", tmp_path / "out.folded")
    assert "skipped 1 of 3 lines" in str(result.stderr)


@pytest.mark.parametrize("kind, function", [("heap", "site_a"), ("profile", "burn_sixty")])
def test_what_jeprof_raw_writes_is_read(request, tmp_path, kind, function):
    app = request.getfixturevalue("heap_app" if kind == "heap" else "busy_app")
    if kind == "heap":
        app.ask(f"keep a 4 {16 << 20}")
    run(["sh", "-c", 'jeprof --raw --seconds=2 "$0" > raw', app.url_of(f"pprof/{kind}")],
        cwd=tmp_path, env={"JEPROF_TMPDIR": str(tmp_path)})
    profile = converted(tmp_path / "raw", "--no-symbolize")
    assert profile.share(function) > 0.25 and profile.share("main") > 0.9
    for start in b"\xef\xbb\xbf", b"\r\n":
        (tmp_path / "edited").write_bytes(start + (tmp_path / "raw").read_bytes())
        assert converted(tmp_path / "edited", "--no-symbolize").total(function) == profile.total(
            function)


@pytest.mark.parametrize("link", LINKS)
def test_gperftools_profiles_in_and_out(tmp_path, link):
    job = program("job.c", *LINKS[link])
    original = gperftools_profile(job, tmp_path / "original", 0.4)
    profile = converted(original)
    assert profile.share("crunch") > 0.9 and profile.share("main") > 0.9

    profhttp("convert", original, "-o", tmp_path / "cpu.pb.gz")
    profhttp("convert", tmp_path / "cpu.pb.gz", "-o", tmp_path / "cpu.legacy")
    assert folded("convert", tmp_path / "cpu.legacy") == folded("convert", original)
    assert jeprof_total(job, tmp_path / "cpu.legacy") == profile.total(kind="samples")
    assert " crunch" in jeprof("--text", job, tmp_path / "cpu.legacy").stdout
    # Go's own naming misplaces the code of the other kinds, in gperftools' files too.
    table = go_pprof("-top", job, tmp_path / "cpu.legacy").stdout
    assert table == go_pprof("-top", job, original).stdout
    assert " crunch" in table or link != "pie"


@pytest.mark.parametrize("link", LINKS)
def test_jemalloc_dumps_in_and_out(tmp_path, link):
    job = program("job.c", *LINKS[link])
    original = jemalloc_dump(job, tmp_path / "dump", 256)
    profile = converted(original)
    assert profile.total("hoard") == pytest.approx(256 << 20, rel=0.2)
    assert profile.total() == pytest.approx(jeprof_total(job, original), abs=10)

    copy = tmp_path / "copy.heap"
    profhttp("convert", original, "--strip-mapping", "jemalloc", "-o", copy)
    assert jeprof_total(job, copy) == pytest.approx(profile.total(), abs=10)
    assert " hoard" in jeprof("--text", job, copy).stdout


@pytest.mark.parametrize("is_linked_in", [False, True])
def test_a_jemalloc_dump_ends_in_the_callers_of_malloc(tmp_path, is_linked_in):
    linked = ["-Wl,--whole-archive,-l:libjemalloc_pic.a,--no-whole-archive", "-lstdc++", "-lm"]
    job = program("job.c", *linked * is_linked_in)
    dump = jemalloc_dump(job, tmp_path / "dump", 256, preloads=not is_linked_in)
    assert converted(dump).by_leaf()["hoard"] == pytest.approx(256 << 20, rel=0.2)


def test_marker_frames_keep_their_weight_and_get_no_wrong_name():
    job = program("job.c")
    table = jeprof("--text", job, SAMPLES / "cpu.legacy").stdout
    assert "Total: 100 samples" in table
    assert all(re.search(r" (0x)?[0-9a-f]{16}$", row) for row in table.splitlines()[1:])
    assert jeprof_total(job, SAMPLES / "heap.heap") == pytest.approx(24 << 20, abs=2)
    assert jeprof_total(job, SAMPLES / "heap.text") == pytest.approx(24 << 20, abs=2)
    table = go_pprof("-top", "-symbolize=none", SAMPLES / "cpu.legacy").stdout
    assert "of 1000ms total" in table and "[cut]" in table and "[lost]" in table
    assert "of 24MB total" in go_pprof("-top", "-unit=MB", SAMPLES / "heap.text").stdout


@pytest.mark.parametrize("ending", ["pb.gz", "mzfg", "folded"])
@pytest.mark.parametrize("flags", [[], ["-O1"]], ids=["same-build", "other-build"])
def test_a_diff_lines_up_two_runs(tmp_path, ending, flags):
    before = jemalloc_dump(program("job.c", *flags), tmp_path / "before", 128)
    after = jemalloc_dump(program("job.c"), tmp_path / "after", 256)
    change = tmp_path / f"change.{ending}"
    profhttp("diff", before, after, "-o", change)
    weights = [weight for stack, weight in folded("convert", change).items() if "hoard" in stack]
    assert weights == [converted(after).total("hoard") - converted(before).total("hoard")]
