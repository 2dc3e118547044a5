"""The real clients, against the live URL: go tool pprof and jeprof."""

import re

import pytest

from support import formats
from support.tools import go_pprof, jeprof

MIB = 1 << 20


@pytest.fixture
def leaking(heap_app):
    heap_app.ask(f"keep a 16 {16 * MIB}")
    heap_app.ask(f"churn b 8 {16 * MIB}")
    return heap_app


def flat(table, function):
    """The first column of a function's row in a table of either client."""
    row = re.search(rf"^\s*([\d.]+)\S* .*%\s+{function}\b", table, re.MULTILINE)
    assert row, table
    return float(row[1])


@pytest.mark.parametrize("path", [
    "/debug/pprof/profile?seconds=1", "/profile/cpu?seconds=1",
    "/profile/cpu?seconds=1&symbolize=0", "/profile/cpu?seconds=1&format=legacy",
    "/pprof/profile?seconds=1",
])
def test_go_reads_cpu_profiles(shared_app, path):
    assert flat(go_pprof("-top", shared_app.url_of(path)).stdout, "burn_sixty") > 0


def test_go_passes_its_seconds_to_the_bare_address(shared_app):
    table = go_pprof("-top", "-seconds=1", f"127.0.0.1:{shared_app.port}").stdout
    assert flat(table, "burn_sixty") > 0


@pytest.mark.parametrize("path", ["/heap", "/profile/heap", "/debug/pprof/heap", "/pprof/heap"])
def test_go_reads_heap_profiles(leaking, path):
    table = go_pprof("-top", "-unit=MB", leaking.url_of(path)).stdout
    assert "Type: inuse_space" in table
    assert flat(table, "site_a") == pytest.approx(256, rel=0.05)


@pytest.mark.parametrize("path", ["/profile/allocs", "/debug/pprof/allocs"])
def test_go_shows_what_was_ever_allocated(leaking, path):
    table = go_pprof("-top", "-unit=MB", leaking.url_of(path)).stdout
    assert "Type: alloc_space" in table
    assert flat(table, "site_b") == pytest.approx(128, rel=0.05)


def test_go_shows_the_words_of_an_error(leaking):
    leaking.set_heap_active(False).ok()
    assert "heap profiling not activated" in go_pprof(
        "-top", leaking.url_of("/heap"), check=False).stderr


def test_the_gc_parameter_is_ignored(leaking):
    assert leaking.profile("/debug/pprof/heap?gc=1").total("site_a")


def test_the_index_lists_the_profiles(shared_app):
    page = shared_app.get("/debug/pprof/").ok().text
    assert all(name in page for name in ["profile", "heap", "allocs", "goroutine", "cmdline"])


def test_jeprof_reads_the_cpu_profile(shared_app):
    table = jeprof("--text", "--seconds=2", shared_app.url_of("/pprof/profile")).stdout
    assert flat(table, "burn_sixty") > 0


def test_jeprof_reads_the_heap(leaking):
    table = jeprof("--text", leaking.url_of("/pprof/heap")).stdout
    assert flat(table, "site_a") == pytest.approx(256, rel=0.05)


def test_the_heap_for_jeprof_has_the_header_that_it_expects(leaking):
    first_line = leaking.get("/pprof/heap").ok().text.splitlines()[0]
    assert re.fullmatch(r"heap profile: *\d+: *\d+ \[ *\d+: *\d+ *\] @ heap_v2/524288", first_line)


def test_our_totals_are_jeprofs_on_the_same_dump(heap_app, workdir):
    heap_app.ask("keep a 65536 1024")
    heap_app.ask("keep b 100 300000")
    dump = heap_app.post("/", form={"action": "dump_jeheap"})
    assert dump.file_name() == "jeprof.heap"
    (workdir / "jeprof.heap").write_bytes(dump.body)

    table = jeprof("--text", "--show_bytes", heap_app.argv[0], workdir / "jeprof.heap").stdout
    theirs = int(re.search(r"Total: (\d+) B", table)[1])
    assert formats.heap_v2_bytes(dump.text) == pytest.approx(theirs, rel=0.001)
    converted = heap_app.post("/convert", dump.body).profile()
    assert converted.total() == pytest.approx(theirs, rel=0.001)
    assert heap_app.profile("/heap").total() == pytest.approx(theirs, rel=0.01)


@pytest.mark.parametrize("path", ["/pprof/symbol", "/debug/pprof/symbol"])
def test_addresses_are_named_on_request(shared_app, path):
    assert shared_app.get(path).ok().text == "num_symbols: 1\n"
    assert shared_app.request("HEAD", path).ok().body == b""

    profile = shared_app.profile("/profile/cpu?seconds=1&hz=999")
    leaves = {sample.stack[0]: sample.locations[0].address for sample in profile.samples}
    wanted = {leaves[name]: name for name in ["burn_sixty", "burn_ten"]}
    # As curl sends it: with a form's type, though "+" must not become a space.
    answer = shared_app.post(path, "+".join(hex(address) for address in [*wanted, 0x10]),
                             headers={"Content-Type": "application/x-www-form-urlencoded"})
    lines = re.findall(r"^(0x[0-9a-f]+)\s+(.*)$", answer.ok().text, re.MULTILINE)
    assert {int(address, 16): name for address, name in lines if name[:2] != "0x"} == wanted
